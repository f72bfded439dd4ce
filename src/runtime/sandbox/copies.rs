//! Gives a run copies of an agent program's folders, so that it cannot change the user's settings or hooks.
//!
//! A copy is mounted in the folder's place. The folders of conversations are mounted into it, and the keeper
//! carries the logins back.

use std::cell::Cell;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use globset::{Glob, GlobSet, GlobSetBuilder};
use walkdir::WalkDir;

use super::logins::FolderCopy;
use super::mounts::{Kind, Mount, views_of};
use super::places::Places;
use super::text;
use crate::error::{AboutFile, Result};
use crate::files::{entries, is_program, unless_missing};
use crate::logging::LogFailure;
use crate::runtime::launch::{FolderLayout, ProgramPath};

/// An entry with more in it than this is mounted read-only, since copying it would slow each start.
const MOST_BYTES: u64 = 8 << 20;
const MOST_FILES: usize = 500;
/// A program's databases go into the folder of this name, in the program's own.
const DATABASE_FOLDER: &str = "helmroom";

/// Makes the copies for one run.
pub struct Copier<'a> {
    folder: PathBuf,
    /// The sandbox shows nothing in these places unless it is mounted.
    unseen: &'a [PathBuf],
    places: Places<'a>,
    count: Cell<usize>,
}

/// What a sandbox needs in order to show a program's paths.
#[derive(Default)]
pub struct Copies {
    pub mounts: Vec<Mount>,
    pub folders: Vec<FolderCopy>,
    pub variables: Vec<(String, String)>,
}

impl<'a> Copier<'a> {
    pub fn new(folder: PathBuf, unseen: &'a [PathBuf], places: Places<'a>) -> Self {
        Self { folder, unseen, places, count: Cell::new(0) }
    }

    /// `granted` has the paths of the sandbox's `write`. One that names a program's path asks for the real one.
    pub fn show(&self, paths: &[ProgramPath], granted: &[PathBuf]) -> Result<Copies> {
        let mut copies = Copies::default();
        let is_in_copy = |file: &Path| {
            paths
                .iter()
                .any(|path| matches!(path, ProgramPath::CopiedFolder(folder, _) if file.starts_with(folder)))
        };
        for path in paths.iter().filter(|path| !granted.contains(path.path())) {
            match path {
                ProgramPath::Shared(folder) => {
                    make_folder(folder).or_log(&format!("create {}", folder.display()));
                    copies.mounts.extend(views_of(folder, self.unseen).into_iter().map(Mount::writable));
                }
                ProgramPath::CopiedFolder(folder, layout) => {
                    // The program reports a folder that cannot be made, and may work without it.
                    if make_folder(folder).or_log(&format!("create {}", folder.display())).is_some() {
                        self.copy_folder(folder, layout, &mut copies)?;
                    }
                }
                ProgramPath::CopiedFile(file) | ProgramPath::Named(file) if is_in_copy(file) => {}
                ProgramPath::CopiedFile(file) => {
                    let bytes = unless_missing(fs::read(file)).about(file)?;
                    if bytes.is_some() || self.is_unseen(file) {
                        copies.mounts.push(self.replace_file(file, &bytes.unwrap_or(b"{}\n".into()))?);
                    }
                }
                ProgramPath::Named(file) => copies.mounts.extend(views_of(file, self.unseen)),
            }
        }
        Ok(copies)
    }

    pub fn is_unseen(&self, path: &Path) -> bool {
        self.unseen.iter().any(|place| path.starts_with(place))
    }

    /// Returns a mount that shows `bytes` in the file's place. The run may change them.
    pub fn replace_file(&self, file: &Path, bytes: &[u8]) -> Result<Mount> {
        let copy = self.new_path()?;
        fs::write(&copy, bytes).about(&copy)?;
        let at = if self.is_unseen(file) { file.to_owned() } else { file.canonicalize().about(file)? };
        Ok(Mount { at, kind: Kind::Write(copy) })
    }

    fn new_path(&self) -> Result<PathBuf> {
        make_folder(&self.folder).about(&self.folder)?;
        Ok(self.folder.join(self.count.replace(self.count.get() + 1).to_string()))
    }

    fn copy_folder(&self, folder: &Path, layout: &FolderLayout, copies: &mut Copies) -> Result<()> {
        let copy = self.new_path()?;
        make_folder(&copy).about(&copy)?;
        // Each of these is a path in the copy, and what is mounted there.
        let mut inner: Vec<(PathBuf, Kind)> = Vec::new();
        let mut kept = layout.conversations.to_vec();
        if let Some((variable, file)) = layout.database_variable {
            kept.push(DATABASE_FOLDER);
            let mut path = folder.join(DATABASE_FOLDER);
            path.extend(file);
            copies.variables.push((variable.to_owned(), text(&path)));
        }
        for name in &kept {
            let real = folder.join(name);
            let made = make_folder(&real).and_then(|()| real.canonicalize());
            if let Some(real) = made.or_log(&format!("keep {}", real.display())) {
                inner.push((name.into(), Kind::Write(real)));
            }
        }
        if let Some((name, naming)) = layout.by_place {
            kept.push(name);
            let mounts = self.places.mounts(&folder.join(name), naming);
            let mounts = mounts.or_log(&format!("keep a run's conversations in {}", folder.display()));
            inner.extend(mounts.into_iter().flatten().map(|(at, kind)| (Path::new(name).join(at), kind)));
        }
        let not_settings = glob_set(kept.iter().chain(layout.logins).chain(layout.caches).copied());
        for entry in entries(folder) {
            let name = Path::new(entry.file_name().unwrap_or_default());
            if not_settings.is_match(name) {
                continue;
            }
            match small_tree(&entry) {
                Some(tree) => {
                    for path in tree {
                        // The user's own program may remove a file meanwhile.
                        let copied = copy_one(&path, &copy.join(path.strip_prefix(folder).unwrap_or(name)));
                        unless_missing(copied).or_log(&format!("copy {}", path.display()));
                    }
                }
                None => inner.push((name.into(), Kind::Read(entry.canonicalize().about(&entry)?))),
            }
        }
        for (name, kind) in &inner {
            // An engine would create the place to mount on as root.
            let place = copy.join(name);
            match kind {
                Kind::Read(source) if source.is_file() => fs::write(&place, ""),
                _ => make_folder(&place),
            }
            .about(&place)?;
        }
        for Mount { at, .. } in views_of(folder, self.unseen) {
            copies
                .mounts
                .extend(inner.iter().map(|(name, kind)| Mount { at: at.join(name), kind: kind.clone() }));
            copies.mounts.push(Mount { at, kind: Kind::Write(copy.clone()) });
        }
        let logins = layout.logins.iter().map(|name| (*name).to_owned()).collect();
        copies.folders.push(FolderCopy { real: folder.to_owned(), copy, logins });
        Ok(())
    }
}

/// Returns the files and folders from `top` down, or `None` if they are too many or too large. Links are
/// followed, since one into the user's dotfiles would dangle in the sandbox.
fn small_tree(top: &Path) -> Option<Vec<PathBuf>> {
    let (mut paths, mut bytes) = (Vec::new(), 0);
    // What cannot be walked, such as a dangling link, is of no use to the program either.
    for entry in WalkDir::new(top).follow_links(true).into_iter().flatten() {
        if entry.file_type().is_file() {
            bytes += entry.metadata().map_or(0, |found| found.len());
        } else if !entry.file_type().is_dir() {
            continue;
        }
        paths.push(entry.into_path());
        if bytes > MOST_BYTES || paths.len() > MOST_FILES {
            return None;
        }
    }
    Some(paths)
}

fn glob_set<'a>(patterns: impl Iterator<Item = &'a str>) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(Glob::new(pattern).expect("the pattern is a valid constant"));
    }
    set.build().expect("the patterns are valid constants")
}

fn copy_one(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return make_folder(to);
    }
    // The copy is writable even where the original is not, as in the Nix store.
    let mode = if is_program(from) { 0o700 } else { 0o600 };
    let mut original = fs::File::open(from)?;
    io::copy(&mut original, &mut fs::File::options().write(true).create_new(true).mode(mode).open(to)?)
        .map(drop)
}

pub(super) fn make_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
