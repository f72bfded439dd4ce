//! The pictures of the pages that `screenshots` names, as far as they are of the present work.

use super::{Mark, Point};
use crate::board::Task;
use crate::config::Config;
use crate::history::{self, Work};
use crate::language::Language;
use crate::phrase::{Phrase, phrase, plural, say};
use crate::printable;
use crate::project::{Project, Snapshot};
pub use crate::store::pictures::{Picture, PicturedPage};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Pictures {
    /// There is no `screenshots`, or no work.
    #[default]
    NotWanted,
    NotTaken,
    /// The work or the list of pages has changed since they were taken.
    Stale,
    Failed(Phrase),
    Taken(Vec<PicturedPage>),
}

pub fn pictures_of(
    project: &Project,
    snapshot: &Snapshot,
    config: &Config,
    task: &Task,
    work: &Work,
) -> Pictures {
    if config.screenshots().is_empty() || work.commits().next().is_none() {
        return Pictures::NotWanted;
    }
    let pictures = match project.store.pictures(&task.id).load() {
        None => Pictures::NotTaken,
        Some(set) if !history::is_last_commit(snapshot, task, work, &set.commit) => Pictures::Stale,
        Some(set) => match set.pages {
            Ok(pages) if pages.iter().map(|it| &it.page).eq(config.screenshots()) => Pictures::Taken(pages),
            Ok(_) => Pictures::Stale,
            Err(why) => Pictures::Failed(why),
        },
    };
    if task.state.is_closed() && pictures.are_due() { Pictures::NotWanted } else { pictures }
}

impl Pictures {
    pub fn are_due(&self) -> bool {
        matches!(self, Self::NotTaken | Self::Stale)
    }

    pub fn pages(&self) -> &[PicturedPage] {
        if let Self::Taken(pages) = self { pages } else { &[] }
    }

    /// A page that the target lacks is new, and no failure.
    pub fn has_failure(&self) -> bool {
        matches!(self, Self::Failed(_)) || self.pages().iter().any(|page| page.after.is_err())
    }

    pub fn points(&self) -> Vec<Point> {
        let unknown = |text| vec![Point { mark: Mark::Unknown, text }];
        let with_reason = |what: Phrase, why: &Phrase| {
            Phrase::from_fn(|language| {
                what.get(language).to_owned() + &printable::headline(why.get(language))
            })
        };
        let pages = match self {
            Self::NotWanted => return Vec::new(),
            Self::NotTaken => return unknown(phrase!("no pictures yet", "尚未截图")),
            Self::Stale => return unknown(phrase!("the pictures are stale", "截图已过期")),
            Self::Failed(why) => return unknown(with_reason(phrase!("no pictures: ", "没有截图："), why)),
            Self::Taken(pages) => pages,
        };
        let count = pages.iter().flat_map(PicturedPage::files).count();
        let text = if pages.iter().all(PicturedPage::looks_the_same) {
            phrase!("{count} pictures, which show no change", "{count} 张截图，看不出变化")
        } else {
            phrase!("{count} picture{}", "{count} 张截图{:.0}", plural(count))
        };
        let failed = pages.iter().filter_map(|PicturedPage { page, after, .. }| {
            let text =
                with_reason(phrase!("no picture of {page}: ", "{page} 没有截图："), after.as_ref().err()?);
            Some(Point { mark: Mark::Doubtful, text })
        });
        (count > 0).then_some(Point { mark: Mark::Good, text }).into_iter().chain(failed).collect()
    }

    /// Returns a line for each side of each page, with its file or why it has none.
    pub fn listing(&self, language: Language) -> Vec<String> {
        let describe = |picture: &Picture| match picture {
            Ok(file) => file.display().to_string(),
            Err(why) => printable::headline(why.get(language)),
        };
        let lines = |PicturedPage { page, before, after }: &PicturedPage| {
            [
                say!(language, "{page} before: {}", "{page} 改动前：{}", describe(before)),
                say!(language, "{page} after: {}", "{page} 改动后：{}", describe(after)),
            ]
        };
        self.pages().iter().flat_map(lines).collect()
    }
}
