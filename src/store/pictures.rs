//! The pictures of a task's pages, and the commit that they are of.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, StoreFolder};
use crate::board::TaskId;
use crate::config::PagePath;
use crate::error::{AboutFile, Result};
use crate::files;
use crate::git::{ObjectId, digest};
use crate::phrase::Phrase;

const RECORD: &str = "pictures.json";

/// Holds a picture, or says why there is none.
pub type Picture<T = PathBuf> = Result<T, Phrase>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PicturedPage<T = PathBuf> {
    pub page: PagePath,
    pub before: Picture<T>,
    pub after: Picture<T>,
}

#[derive(Serialize, Deserialize)]
pub struct PictureSet<T = PathBuf> {
    pub commit: ObjectId,
    /// The error is why no page could be pictured.
    pub pages: Result<Vec<PicturedPage<T>>, Phrase>,
}

/// The folder of one task's pictures.
pub struct TaskPictures(pub PathBuf);

impl<T> PicturedPage<T> {
    fn map<U>(self, mut change: impl FnMut(&str, T) -> U) -> PicturedPage<U> {
        let before = self.before.map(|picture| change("before", picture));
        PicturedPage { page: self.page, before, after: self.after.map(|picture| change("after", picture)) }
    }
}

impl PicturedPage {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.before.iter().chain(&self.after)
    }

    /// A file's name ends with a hash of its content.
    pub fn looks_the_same(&self) -> bool {
        let hash = |file: &Path| Some(file.file_stem()?.to_str()?.rsplit('-').next()?.to_owned());
        matches!((&self.before, &self.after), (Ok(before), Ok(after)) if hash(before) == hash(after))
    }
}

impl Store {
    /// The folder is named by a digest, since an ID may hold any character.
    pub fn pictures(&self, task: &TaskId) -> TaskPictures {
        TaskPictures(self.subfolder(StoreFolder::Pictures).join(digest(task.as_str())))
    }
}

impl TaskPictures {
    /// The record holds only the files' names, since the repository may move.
    pub fn load(&self) -> Option<PictureSet> {
        let PictureSet::<PathBuf> { commit, pages } = super::load_if_there(&self.0.join(RECORD))?;
        let located = |page: PicturedPage| page.map(|_, name| self.0.join(name));
        Some(PictureSet { commit, pages: pages.map(|pages| pages.into_iter().map(located).collect()) })
    }

    /// Replaces the earlier pictures. The record goes last, so that it names no file that is missing.
    pub fn save(&self, set: PictureSet<Vec<u8>>) -> Result<()> {
        let mut new: Vec<(PathBuf, Vec<u8>)> = Vec::new();
        let mut named = |(page, number): (PicturedPage<Vec<u8>>, usize)| {
            page.map(|side, png| {
                // Hashing bytes in memory does not fail.
                let hash = git2::Oid::hash_object(git2::ObjectType::Blob, &png).map(|hash| hash.to_string());
                let name = PathBuf::from(format!("{number}-{side}-{:.12}.png", hash.unwrap_or_default()));
                new.push((self.0.join(&name), png));
                name
            })
        };
        let pages = set.pages.map(|pages| pages.into_iter().zip(1..).map(&mut named).collect());
        fs::create_dir_all(&self.0).about(&self.0)?;
        for (file, png) in &new {
            crate::temporary::replace(file, png).about(file)?;
        }
        super::save(&self.0.join(RECORD), &PictureSet::<PathBuf> { commit: set.commit, pages })?;
        for entry in files::entries(&self.0) {
            if !entry.ends_with(RECORD) && !new.iter().any(|(file, _)| *file == entry) {
                super::discard(&entry);
            }
        }
        Ok(())
    }

    /// Returns an empty folder for the browser to write in, which the next `save` removes.
    pub fn create_scratch(&self) -> Result<PathBuf> {
        let folder = self.0.join("browser");
        files::remove_tree(&folder).and_then(|()| fs::create_dir_all(&folder)).about(&folder).map(|()| folder)
    }
}
