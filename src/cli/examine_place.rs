//! `examine-place`: what `doctor --run` starts on another machine.

use std::io;
use std::path::Path;

use super::call::Call;
use crate::error::{AboutFile, Result};
use crate::ops;

/// Examine this machine as a place for runs. helmroom starts this itself
#[derive(clap::Args)]
#[command(hide = true)]
pub struct ExaminePlace {}

impl ExaminePlace {
    pub fn run(self, call: &Call) -> Result<()> {
        let needs = serde_json::from_reader(io::stdin().lock()).about(Path::new("stdin"))?;
        call.print_json(&ops::examine_as_place(&needs)).map(drop)
    }
}
