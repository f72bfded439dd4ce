//! A task's pictures, of which one page is shown at a time.

use std::path::PathBuf;

use ratatui::layout::Size;
use ratatui_image::protocol::Protocol;

use crate::board::TaskId;
use crate::error::Result;
use crate::evidence::{PicturedPage, Pictures};

/// Asks for the pictures before and after, each fitted into this many cells.
#[derive(Clone, PartialEq)]
pub struct Fitting {
    pub files: [Option<PathBuf>; 2],
    pub size: Size,
}

/// Holds the pictures before and after, in the form that the terminal takes.
pub type Fitted = [Option<Result<Protocol>>; 2];

pub struct Gallery {
    pub task: TaskId,
    /// This is `None` until they have been read.
    pub pictures: Option<Pictures>,
    pub cursor: usize,
    pub requested: Option<Fitting>,
    /// This is the answer to `requested`.
    pub fitted: Option<Box<Fitted>>,
}

impl Gallery {
    pub fn new(task: TaskId) -> Self {
        Self { task, pictures: None, cursor: 0, requested: None, fitted: None }
    }

    pub fn pages(&self) -> &[PicturedPage] {
        self.pictures.as_ref().map_or(&[], Pictures::pages)
    }

    pub fn page(&self) -> Option<&PicturedPage> {
        self.pages().get(self.cursor)
    }

    pub fn fitting(&self, size: Size) -> Option<Fitting> {
        let page = self.page()?;
        Some(Fitting { files: [page.before.clone().ok(), page.after.clone().ok()], size })
    }
}
