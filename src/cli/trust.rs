//! `id` and `trust`.

use super::call::Call;
use super::page::{Page, Tone};
use crate::error::Result;
use crate::store::clones::OtherClone;
use crate::{api, ops};

/// Allow what helmroom.yaml asks helmroom to do by itself (`notify` and `patrol: revert`), or trust another clone
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Trust {
    /// Take that clone's decisions as the PM's. ID is the line that `helmroom id` prints there
    #[arg(long, value_name = "ID")]
    clone: Option<String>,
    /// Stop trusting that clone. Its decisions, earlier ones included, are then unverified
    #[arg(long, value_name = "ID")]
    withdraw: Option<String>,
    /// List the other clones, and say which are trusted
    #[arg(long)]
    list: bool,
}

impl Trust {
    pub fn run(self, call: &Call) -> Result<()> {
        if self.list {
            let clones = ops::other_clones(&call.project()?, call.caller()?.as_ref())?;
            return call.answer(|| api::Clones::of(&clones), |page| write_clones(page, &clones));
        }
        call.change(|project, caller| match (&self.clone, &self.withdraw) {
            (Some(clone), _) => ops::trust_clone(project, caller, clone),
            (_, Some(clone)) => ops::distrust_clone(project, caller, clone),
            (None, None) => ops::trust(project, caller, None),
        })
    }
}

pub fn print_identity(call: &Call) -> Result<()> {
    let own = ops::clone_identity(&call.project()?)?;
    call.answer(|| api::CloneEntry::of(&own), |page| page.line(Tone::Plain, own.to_string()))
}

fn write_clones(page: &mut Page, clones: &[OtherClone]) {
    let language = page.language;
    if clones.is_empty() {
        let text = language.pick(
            "No other clone is known. `helmroom sync` finds those that have synced.",
            "还没有已知的其他克隆。`helmroom sync` 可发现已同步过的克隆。",
        );
        page.line(Tone::Plain, text);
    }
    let row = |clone: &OtherClone| {
        let standing = match (clone.is_trusted, clone.is_seen) {
            (true, true) => (Tone::Active, language.pick("trusted", "已信任")),
            (true, false) => (Tone::Active, language.pick("trusted, not seen yet", "已信任，尚未同步")),
            (false, _) => (Tone::Attention, language.pick("not trusted", "未信任")),
        };
        [(standing.0, standing.1.to_owned()), (Tone::Plain, clone.identity.to_string())]
    };
    page.table("", clones.iter().map(row));
}
