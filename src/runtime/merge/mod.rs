//! The merge queue: approved work reaches the target only after the check has passed on the result.

mod combine;
mod rework;

pub use rework::{bring_target_in, unresolved};
