//! Shows a run its own among the folders that an agent program keeps for each place that it has worked in.
//!
//! The others hold the user's conversations and memory, which the user's own sessions load.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::copies::make_folder;
use super::mounts::Kind;
use super::text;
use crate::files::entries;
use crate::runtime::launch::PlaceNaming;

/// The programs load what is in this folder as instructions.
const MEMORY: &str = "memory";
const LONGEST_NAME: usize = 200;

#[derive(Clone, Copy)]
pub struct Places<'a> {
    /// The run starts here.
    pub own: &'a Path,
    /// This is the main checkout.
    pub main: &'a Path,
}

impl Places<'_> {
    /// Returns the paths to mount within `all`, which holds a folder for each place.
    pub fn mounts(&self, all: &Path, naming: PlaceNaming) -> io::Result<Vec<(PathBuf, Kind)>> {
        let name = PathBuf::from(name_of(self.own, all, naming));
        make_folder(&all.join(&name))?;
        let own = all.join(&name).canonicalize()?;
        // An engine would create the place to mount on as root.
        make_folder(&own.join(MEMORY))?;
        let mut mounts = vec![(name.clone(), Kind::Write(own.clone())), (name.join(MEMORY), Kind::Scratch)];
        match naming {
            PlaceNaming::Marked(marker) => {
                if !own.join(marker).exists() {
                    fs::write(own.join(marker), text(self.own))?;
                }
                // A run that could change the marker could make its folder that of the user's checkout.
                mounts.push((name.join(marker), Kind::Read(own.join(marker))));
            }
            // In a worktree, Claude Code reads the memory of the main checkout.
            PlaceNaming::Dashed | PlaceNaming::DashedAndCut => {
                let memory = Path::new(&name_of(self.main, all, naming)).join(MEMORY);
                if self.main != self.own && all.join(&memory).is_dir() {
                    mounts.push((memory.clone(), Kind::Read(all.join(memory).canonicalize()?)));
                }
            }
        }
        Ok(mounts)
    }
}

fn name_of(place: &Path, all: &Path, naming: PlaceNaming) -> String {
    let place = text(place);
    // The programs are written in JavaScript, and count in its units of text.
    let letter =
        |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let dashed: String = place.encode_utf16().map(letter).collect();
    match naming {
        PlaceNaming::DashedAndCut if dashed.len() > LONGEST_NAME => {
            format!("{}-{}", &dashed[..LONGEST_NAME], hash(&place))
        }
        PlaceNaming::Dashed | PlaceNaming::DashedAndCut => dashed,
        PlaceNaming::Marked(marker) => {
            // A folder whose marker cannot be read is not this place's.
            let is_its = |folder: &PathBuf| {
                fs::read_to_string(folder.join(marker)).is_ok_and(|path| path.trim() == place)
            };
            let found = entries(all)
                .into_iter()
                .find(is_its)
                .and_then(|folder| folder.file_name().map(|name| text(name.as_ref())));
            found.unwrap_or_else(|| format!("helmroom-{}", hash(&place)))
        }
    }
}

/// Returns Java's hash of the text, without its sign and in base 36.
fn hash(place: &str) -> String {
    let hash = place.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let rests =
        std::iter::successors(Some(hash.unsigned_abs()), |rest| Some(rest / 36).filter(|rest| *rest > 0));
    let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    digits.into_iter().rev().collect()
}
