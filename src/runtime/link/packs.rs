//! Carries git objects over a link, as packs that are kept in files and never whole in memory.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Stdio;

use serde::Serialize;

use super::frames::Sender;
use crate::error::{AboutFile, Result};
use crate::git::{ObjectId, Repository, git_failed};

/// A smaller pack is taken apart, so that packs do not pile up.
const SMALLEST_KEPT_PACK: u64 = 1 << 20;

/// Lists what the other side is known to have.
#[derive(Default)]
pub struct Known {
    pub commits: Vec<ObjectId>,
    /// This state of the worktree was the last to pass, either way.
    pub state: Option<ObjectId>,
}

/// Sends the objects that `wanted` lead to and that are not known, as the payloads of `part`.
pub fn send<M: Serialize>(
    repository: &Repository,
    wanted: &[&ObjectId],
    known: &Known,
    sender: &Sender<M>,
    part: &M,
) -> Result<()> {
    let folder = &repository.common_dir;
    let file = || tempfile::tempfile_in(folder).about(folder);
    let (mut revisions, mut pack) = (file()?, file()?);
    let lines = wanted.iter().map(|commit| format!("{commit}\n"));
    let lines = lines.chain(known.commits.iter().map(|commit| format!("^{commit}\n")));
    // A state is no parent of the next, so git has to be told of its files.
    let lines = lines.chain(known.state.iter().map(|state| format!("^{state}\n^{state}^{{tree}}\n")));
    revisions
        .write_all(lines.collect::<String>().as_bytes())
        .and_then(|()| revisions.rewind())
        .about(folder)?;
    let mut packer = repository.git().args(["pack-objects", "--quiet", "--revs", "--stdout"]).into_command();
    packer.stdin(revisions).stdout(pack.try_clone().about(folder)?).stderr(Stdio::piped());
    let output = packer.output().about(Path::new("git"))?;
    if !output.status.success() {
        return Err(git_failed(&output.stderr));
    }
    pack.rewind().and_then(|()| sender.send_all(part, pack)).about(folder)
}

/// Stores a pack of the near side's. It is not checked, since a long history often has objects that git now frowns on.
pub fn store_trusted(repository: &Repository, pack: File) -> Result<()> {
    let is_small = pack.metadata().about(&repository.common_dir)?.len() < SMALLEST_KEPT_PACK;
    let how = if is_small { ["unpack-objects", "-q"] } else { ["index-pack", "--stdin"] };
    let output = repository.git().args(how).into_command().stdin(pack).output().about(Path::new("git"))?;
    if output.status.success() { Ok(()) } else { Err(git_failed(&output.stderr)) }
}

/// Collects the parts of one pack after another.
#[derive(Default)]
pub struct Spool(Option<File>);

impl Spool {
    pub fn add(&mut self, folder: &Path, part: &[u8]) -> io::Result<()> {
        let file = match &mut self.0 {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(folder)?),
        };
        file.write_all(part)
    }

    pub fn take(&mut self) -> io::Result<Option<File>> {
        self.0.take().map(|mut file| file.rewind().map(|()| file)).transpose()
    }
}
