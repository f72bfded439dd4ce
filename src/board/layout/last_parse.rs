//! Keeps the latest parse of a board's main file. A write has parsed its result before the file holds it, and each
//! thread that reads the file then would parse the same text again.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::board::ReadingRules;
use crate::board::page::Page;

/// A board shares this with the boards that are made from it, which have the same main file.
#[derive(Clone, Debug, Default)]
pub struct LastParse(Arc<Mutex<Option<Arc<Parse>>>>);

#[derive(Debug)]
struct Parse {
    text: Arc<str>,
    rules: ReadingRules,
    page: OnceLock<Arc<Page>>,
}

impl LastParse {
    pub fn page(&self, text: &Arc<str>, rules: &ReadingRules, parse: impl FnOnce() -> Page) -> Arc<Page> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| last.text != *text || last.rules != *rules);
        let new = || Arc::new(Parse { text: text.clone(), rules: rules.clone(), page: OnceLock::new() });
        let wanted = last.get_or_insert_with(new).clone();
        // Only a thread that wants the same text waits for the parse.
        drop(last);
        wanted.page.get_or_init(|| parse().into()).clone()
    }
}
