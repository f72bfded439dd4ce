//! The headings and labels of a page as a tree, for asking what a line is under.

use std::cell::OnceCell;

use super::lanes::label;
use super::walk::topic_name;
use crate::board::markdown::Span;
use crate::board::markdown::outline::Outline;
use crate::board::vocabulary::{Group, LONGEST_WORD, normalise};

struct Section {
    lines: Span,
    /// A label has no level.
    level: Option<usize>,
    parent: Option<usize>,
    name: OnceCell<String>,
}

pub struct Sections<'a> {
    outline: &'a Outline<'a>,
    all: Vec<Section>,
    has_lone_title: bool,
}

impl<'a> Sections<'a> {
    pub fn of(outline: &'a Outline<'a>) -> Self {
        let (mut all, mut open): (Vec<Section>, Vec<usize>) = Default::default();
        for (at, line) in outline.lines.iter().enumerate() {
            let level = line.level();
            if level.is_none() && label(line).is_none() {
                continue;
            }
            let depth = |level: Option<usize>| level.unwrap_or(usize::MAX);
            while let Some(closed) = open.pop_if(|last| depth(all[*last].level) >= depth(level)) {
                all[closed].lines.end = at;
            }
            let parent = open.last().copied();
            open.push(all.len());
            all.push(Section { lines: at..outline.lines.len(), level, parent, name: OnceCell::new() });
        }
        let has_lone_title = all.iter().filter(|section| section.level == Some(1)).count() == 1;
        Self { outline, all, has_lone_title }
    }

    /// Returns the line of the last heading or label before the line at `at`.
    pub fn above(&self, at: usize) -> Option<usize> {
        self.chain(at.checked_sub(1)).next().map(|section| section.lines.start)
    }

    pub fn heading_at_or_above(&self, at: Option<usize>) -> Option<usize> {
        self.chain(at).find(|section| section.level.is_some()).map(|section| section.lines.start)
    }

    pub fn headings(&self) -> impl Iterator<Item = Span> {
        self.all.iter().filter(|section| section.level.is_some()).map(|section| section.lines.clone())
    }

    /// Returns the sections that hold the line, the innermost first.
    fn chain(&self, at: Option<usize>) -> impl Iterator<Item = &Section> {
        let last =
            at.and_then(|at| self.all.partition_point(|section| section.lines.start <= at).checked_sub(1));
        std::iter::successors(last, |nth| self.all[*nth].parent).map(|nth| &self.all[nth])
    }

    /// A file's title says nothing of what is under it.
    fn is_about(&self, section: &Section, group: Group) -> bool {
        let name = section.name.get_or_init(|| {
            let line = &self.outline.lines[section.lines.start];
            let name = topic_name(label(line).unwrap_or(line.content));
            normalise(&name[..name.floor_char_boundary(LONGEST_WORD)])
        });
        !(self.has_lone_title && section.level == Some(1))
            && (group.ends(name) || matches!(group, Group::Criteria) && group.starts(name))
    }

    /// Whether the name of any section that holds the line ends in a word of the group.
    pub fn is_under(&self, at: Option<usize>, group: Group) -> bool {
        self.chain(at).any(|section| self.is_about(section, group))
    }

    /// Does the same for the nearest heading and label alone.
    pub fn is_named(&self, at: Option<usize>, group: Group) -> bool {
        let heading = self.heading_at_or_above(at);
        self.chain(at).take_while(|it| Some(it.lines.start) >= heading).any(|it| self.is_about(it, group))
    }
}
