//! `helmroom import`.

use clap::builder::NonEmptyStringValueParser;

use super::call::Call;
use crate::error::Result;
use crate::ops;

/// Add the forge's open issues as drafts, once each
#[derive(clap::Args)]
pub struct Import {
    /// Only the issues with this label
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    label: Option<String>,
}

impl Import {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::import(project, caller, self.label.as_deref()))
    }
}
