//! APIs that the API server cannot serve, because the Service behind them does not answer.

pub mod aggregated;
mod backend;
pub mod conversion;
pub mod unlistable;
