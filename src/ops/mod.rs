//! x

pub mod demo;
mod hook;
pub mod init;

pub use init::init;
