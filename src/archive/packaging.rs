//! Tells compression and archive formats by their first bytes.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

/// Enough for a tar header.
pub const HEAD: usize = 512;
/// `xz -9` needs 65 MiB to decode.
const XZ_MEMORY_KIB: u32 = 256 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Packaging {
    Compressed(Codec),
    Tar,
    Zip,
    /// The resource fork that macOS stores beside a file, under nearly the same name.
    AppleDouble,
    Unsupported(&'static str),
    Plain,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Xz,
    Zstd,
    Bzip2,
}

pub fn detect(head: &[u8]) -> Packaging {
    match head {
        [0x1f, 0x8b, 8, ..] => Packaging::Compressed(Codec::Gzip),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Packaging::Compressed(Codec::Xz),
        // The second form is a skippable frame, with which pzstd starts.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Packaging::Compressed(Codec::Zstd),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Packaging::Compressed(Codec::Bzip2),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Packaging::Zip,
        [0, 5, 0x16, 7, ..] => Packaging::AppleDouble,
        [b'7', b'z', 0xbc, 0xaf, ..] => Packaging::Unsupported("a 7z archive"),
        [b'R', b'a', b'r', b'!', 0x1a, ..] => Packaging::Unsupported("a RAR archive"),
        _ if is_tar_header(head) => Packaging::Tar,
        _ => Packaging::Plain,
    }
}

/// The checksum, unlike the `ustar` mark, is in every tar dialect.
pub fn is_tar_header(head: &[u8]) -> bool {
    let Some(block) = head.get(..HEAD).filter(|block| block.contains(&0)) else { return false };
    let stated = tar::Header::from_byte_slice(block);
    stated.cksum().is_ok_and(|sum| {
        let mut computed = stated.clone();
        computed.set_cksum();
        computed.cksum().is_ok_and(|computed| computed == sum)
    })
}

impl Codec {
    pub fn decoder<'a>(self, packed: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Codec::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(packed)))),
            Codec::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, XZ_MEMORY_KIB)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
        })
    }
}

/// Reads as `gzip` does. The library's own reader of several members fails on the padding that uploads and tapes add.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            let bytes = member.read(buffer)?;
            if bytes > 0 {
                return Ok(bytes);
            }
            let has_next = matches!(member.get_mut().fill_buf()?, [0x1f] | [0x1f, 0x8b, ..]);
            self.0 = self.0.take().filter(|_| has_next).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
