//! Packs files in the forms that customers use.

use std::io::{Read, Write};

use crate::support::Recording;

pub type Files = Vec<(String, Vec<u8>)>;

pub fn files<C: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, C)>) -> Files {
    files.into_iter().map(|(name, content)| (name.to_owned(), content.as_ref().to_vec())).collect()
}

pub fn recorded(recording: &Recording) -> Files {
    let mut archive =
        tar::Archive::new(flate2::read::GzDecoder::new(std::fs::File::open(recording.archive()).unwrap()));
    let members =
        archive.entries().unwrap().map(Result::unwrap).filter(|member| member.header().entry_type().is_file());
    let read = |mut member: tar::Entry<_>| {
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).unwrap();
        (member.path().unwrap().display().to_string(), bytes)
    };
    members.map(read).collect()
}

/// A header and its content, with a name that the `tar` crate might refuse to write.
pub fn raw_member(name: &str, entry_type: tar::EntryType, size: u64, content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(entry_type);
    header.set_size(size);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), content].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

pub fn tar(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    tar_with_links(files, &[])
}

/// `links` are names and their targets.
pub fn tar_with_links(files: &[(String, Vec<u8>)], links: &[(String, String)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, content.as_slice()).unwrap();
    }
    for (name, target) in links {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Link);
        header.set_size(0);
        builder.append_link(&mut header, name, target).unwrap();
    }
    builder.into_inner().unwrap()
}

/// With each size after its content, as macOS and Java write it.
pub fn zip(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new_stream(Vec::new());
    for (name, content) in files {
        writer.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
