//! Reads only what a file has gained, after checking that it still starts with what was read before.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{AboutFile, Result};
use crate::files::{Stamp, unless_missing};

const CHUNK: usize = 64 << 10;

/// Describes the bytes of a file that have been read. A missing file counts as empty.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    length: u64,
    checksum: u32,
    /// The last line had no line break.
    pub ends_amid_line: bool,
    /// While the file has this stamp, it need not be opened.
    #[serde(skip)]
    stamp: Option<Stamp>,
}

impl Extent {
    pub fn read_all(path: &Path) -> Result<(Self, Vec<u8>)> {
        let mut extent = Self::default();
        let bytes = extent.read_on(path)?.unwrap_or_default();
        Ok((extent, bytes))
    }

    /// Returns the bytes that were appended, and extends over them. Returns `None` if any earlier byte has changed.
    pub fn read_on(&mut self, path: &Path) -> Result<Option<Vec<u8>>> {
        let stamp = Stamp::of(path);
        if stamp.is_some() && stamp == self.stamp {
            return Ok(Some(Vec::new()));
        }
        let Some(mut file) = unless_missing(File::open(path)).about(path)? else {
            return Ok((self.length == 0).then(Vec::new));
        };
        let Some(mut hasher) = self.verify(&mut file).about(path)? else { return Ok(None) };
        let mut added = Vec::new();
        file.read_to_end(&mut added).about(path)?;
        hasher.update(&added);
        *self = Self {
            length: self.length + added.len() as u64,
            checksum: hasher.finalize(),
            ends_amid_line: added.last().map_or(self.ends_amid_line, |last| *last != b'\n'),
            stamp,
        };
        Ok(Some(added))
    }

    pub fn is_whole(&mut self, path: &Path) -> Result<bool> {
        Ok(self.read_on(path)?.is_some_and(|added| added.is_empty()))
    }

    /// Returns the rest of `bytes`, if they start with what was read.
    pub fn rest_of<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let (start, rest) = bytes.split_at_checked(self.length())?;
        (crc32fast::hash(start) == self.checksum).then_some(rest)
    }

    pub fn length(&self) -> usize {
        self.length as usize
    }

    /// One small buffer is used again and again, since fresh memory for the whole file costs more than the checksum.
    fn verify(&self, file: &mut File) -> io::Result<Option<crc32fast::Hasher>> {
        let (mut hasher, mut left) = (crc32fast::Hasher::new(), self.length());
        let mut buffer = vec![0; left.min(CHUNK)];
        while left > 0 {
            let count = file.read(&mut buffer[..left.min(CHUNK)])?;
            if count == 0 {
                return Ok(None);
            }
            hasher.update(&buffer[..count]);
            left -= count;
        }
        Ok((hasher.clone().finalize() == self.checksum).then_some(hasher))
    }
}
