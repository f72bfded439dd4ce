//! Keeps what was worked out from the checkout's files, for as long as every file and folder that went into it is
//! as it was.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Checkout;
use crate::board::{ReadError, RepoPath, Tree, TreeEntry};
use crate::files::Stamp;

/// `Key` is all that the value depends on besides the files.
#[derive(Debug)]
pub struct Remembered<Key, Value>(Mutex<Option<(Key, Value, Seen)>>);

#[derive(Debug, Default)]
struct Seen {
    folders: HashMap<RepoPath, Vec<TreeEntry>>,
    files: HashMap<RepoPath, SeenFile, foldhash::fast::RandomState>,
}

#[derive(Debug)]
struct SeenFile {
    text: Result<Option<Arc<str>>, ReadError>,
    /// A first reading takes no stamps, since most commands never read again.
    stamp: Option<Stamp>,
}

/// Notes each answer of the checkout, and gives the same one if it is asked again.
struct NotingTree<'a> {
    checkout: &'a Checkout,
    seen: Mutex<Seen>,
}

impl<Key, Value> Default for Remembered<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: PartialEq, Value: Clone> Remembered<Key, Value> {
    /// `work` is given the outdated value for the same key, if there is one. Other threads wait and share its result.
    pub fn get(
        &self,
        checkout: &Checkout,
        key: Key,
        work: impl FnOnce(&dyn Tree, Option<Value>) -> Result<Value, ReadError>,
    ) -> Result<Value, ReadError> {
        // The value is taken out while it is checked, so a panic or an error leaves none behind.
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (earlier, seen) =
            last.take().filter(|(known, ..)| *known == key).map(|(_, value, seen)| (value, seen)).unzip();
        let mut seen = seen.unwrap_or_default();
        let has_changed = seen.forget_changed(checkout);
        let value = match earlier {
            Some(value) if !has_changed => value,
            earlier => {
                let tree = NotingTree { checkout, seen: seen.into() };
                let value = work(&tree, earlier)?;
                seen = std::mem::take(&mut tree.seen());
                value
            }
        };
        *last = Some((key, value.clone(), seen));
        Ok(value)
    }
}

impl Seen {
    /// Returns whether anything had changed.
    fn forget_changed(&mut self, checkout: &Checkout) -> bool {
        let (count, now) = (self.folders.len() + self.files.len(), jiff::Timestamp::now());
        self.folders.retain(|folder, entries| checkout.entries(folder) == *entries);
        self.files.retain(|file, seen| {
            let stamp = matches!(seen.text, Ok(Some(_))).then(|| checkout.stamp(file, now)).flatten();
            let has_same_stamp = std::mem::replace(&mut seen.stamp, stamp) == stamp && stamp.is_some();
            has_same_stamp || checkout.read(file) == seen.text
        });
        self.folders.len() + self.files.len() < count
    }
}

impl NotingTree<'_> {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tree for NotingTree<'_> {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        self.seen().folders.entry(folder.clone()).or_insert_with(|| self.checkout.entries(folder)).clone()
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        if let Some(seen) = self.seen().files.get(file) {
            return seen.text.clone();
        }
        let text = self.checkout.read(file);
        self.seen().files.entry(file.clone()).or_insert(SeenFile { text, stamp: None }).text.clone()
    }

    fn shared(&self) -> Option<&(dyn Tree + Sync)> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::fs::{self, File};

    use super::*;

    #[test]
    fn the_work_is_done_again_only_after_a_change_to_what_it_read() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (remembered, count, file) = (Remembered::default(), Cell::new(0), root.join("a.md"));
        let read = |key: u8| {
            let work = |tree: &dyn Tree, _| {
                count.set(count.get() + 1);
                Ok((tree.entries(&RepoPath::root()).len(), tree.read(&"a.md".into())?))
            };
            let (entries, text) = remembered.get(&Checkout::at(root.clone()), key, work).unwrap();
            (entries, text.as_deref().unwrap_or_default().to_owned(), count.get())
        };
        assert_eq!(read(0), (0, String::new(), 1));
        fs::write(&file, "one").unwrap();
        assert_eq!(read(0), (1, "one".to_owned(), 2));
        while Stamp::of(&file).is_none() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert_eq!([read(0).2, read(0).2], [2, 2]);
        // The file keeps its length, its place on the disk and its time of writing.
        let written = file.metadata().unwrap().modified().unwrap();
        fs::write(&file, "two").unwrap();
        File::open(&file).unwrap().set_modified(written).unwrap();
        assert_eq!(read(0), (1, "two".to_owned(), 3));
        fs::write(root.join("b.md"), "").unwrap();
        assert_eq!(read(0), (2, "two".to_owned(), 4));
        assert_eq!(read(1).2, 5);
    }
}
