//! The pictures in a task's evidence.

use std::borrow::Cow;

use serde::Serialize;

use crate::config::PagePath;
use crate::evidence::{Picture, PicturedPage, Pictures};
use crate::language::Language;

#[derive(Serialize)]
pub struct PicturesEntry<'a> {
    pictures: Vec<PageEntry<'a>>,
    /// Says why `pictures` is empty.
    no_pictures_because: Option<&'static str>,
    pictures_error: Option<&'a str>,
}

#[derive(Serialize)]
struct PageEntry<'a> {
    page: &'a PagePath,
    before: Option<Cow<'a, str>>,
    after: Option<Cow<'a, str>>,
    before_error: Option<&'a str>,
    after_error: Option<&'a str>,
    same: bool,
}

impl<'a> PicturesEntry<'a> {
    pub fn of(pictures: &'a Pictures, language: Language) -> Self {
        let file = |picture: &'a Picture| picture.as_ref().ok().map(|file| file.to_string_lossy());
        let error = |picture: &'a Picture| picture.as_ref().err().map(|why| why.get(language));
        let entry = |page: &'a PicturedPage| PageEntry {
            page: &page.page,
            before: file(&page.before),
            after: file(&page.after),
            before_error: error(&page.before),
            after_error: error(&page.after),
            same: page.looks_the_same(),
        };
        let (no_pictures_because, pictures_error) = match pictures {
            Pictures::NotWanted => (Some("not_wanted"), None),
            Pictures::NotTaken => (Some("not_gathered"), None),
            Pictures::Stale => (Some("stale"), None),
            Pictures::Failed(why) => (Some("error"), Some(why.get(language))),
            Pictures::Taken(_) => (None, None),
        };
        Self { pictures: pictures.pages().iter().map(entry).collect(), no_pictures_because, pictures_error }
    }
}
