//! Reads a legend, which is a board's own explanation of its marks and words.

use std::collections::HashSet;

use super::markdown::field::labelled;
use super::markdown::inline::{before_brackets, checkbox, leading_emoji, unwrapped};
use super::markdown::outline::{Kind, Line, Outline, after_bullet, cells};
use super::shape::topic_of;
use super::status::{Lexicon, Status, StatusSource};
use super::vocabulary::{Group, Key, Meanings, is_emoji, is_letter};

/// A longer line is not read as part of a legend.
const LONGEST_LINE: usize = 1024;

/// Adds what the legends say to `lexicon`, and returns for each line whether it is part of one.
pub fn read(outline: &Outline, lexicon: &mut Lexicon) -> Vec<bool> {
    let lines = &outline.lines;
    let mut is_legend = vec![false; lines.len()];
    let mut in_preamble = true;
    let mut at = 0;
    while at < lines.len() {
        let line = &lines[at];
        let run_of = |from: usize, kinds: &[Kind]| {
            (from..lines.len()).find(|next| !kinds.contains(&lines[*next].kind)).unwrap_or(lines.len())
        };
        let label = || labelled(line.content).filter(|label| label.meanings.include(Group::Legend));
        let end = match line.kind {
            Kind::Heading(_) if topic_of(line.content).include(Group::Legend) => {
                let start = run_of(at + 1, &[Kind::Blank, Kind::Text, Kind::Quote]);
                run_of(start, &[Kind::Item, Kind::Header, Kind::Divider, Kind::Row])
            }
            Kind::Header if is_legend_header(line.content) => run_of(at + 1, &[Kind::Divider, Kind::Row]),
            Kind::Item if at == 0 || lines[at - 1].kind != Kind::Item => {
                let end = run_of(at, &[Kind::Item]);
                if explains_marks(&lines[at..end], lexicon) { end } else { at }
            }
            Kind::Text | Kind::Quote if in_preamble || line.kind == Kind::Text && line.indent == 0 => {
                match label() {
                    Some(label) if label.value.is_empty() => {
                        run_of(run_of(at + 1, &[Kind::Blank]), &[Kind::Item, Kind::Quote])
                    }
                    Some(_) => at + 1,
                    None if in_preamble && symbols(line.content).len() > 1 => at + 1,
                    None => at,
                }
            }
            _ => at,
        };
        in_preamble &= end > at || !matches!(line.kind, Kind::Item | Kind::Row | Kind::Heading(3..));
        for line in lines[at..end].iter().filter(|line| line.content.len() <= LONGEST_LINE) {
            match line.kind {
                Kind::Row => define(&cells(line.content).join(" : "), lexicon),
                _ if line.is_prose() => define(after_bullet(line.content).unwrap_or(line.content), lexicon),
                _ => {}
            }
        }
        is_legend[at..end].fill(true);
        at = end.max(at + 1);
    }
    is_legend
}

/// A list of marks that are all different, most with nothing but a status word, needs no heading to be a legend.
fn explains_marks(items: &[Line], lexicon: &Lexicon) -> bool {
    let mut marks = HashSet::new();
    let mut words = 0;
    for item in items {
        let (mark, rest) = checkbox(item.content).unwrap_or_else(|| leading_emoji(item.content));
        if mark.is_empty() || !marks.insert(mark) {
            return false;
        }
        words += usize::from(lexicon.lookup(before_brackets(rest)).is_some());
    }
    words > 1 && words * 2 >= items.len()
}

fn is_legend_header(header: &str) -> bool {
    let columns: Vec<Meanings> = cells(header).into_iter().map(Meanings::of).collect();
    let explains = |column: &Meanings| {
        column.include(Group::LegendColumn)
            || matches!(column.key(), Some(Key::Status | Key::Notes | Key::Summary))
    };
    let starts_with_mark =
        |first: &Meanings| first.include(Group::LegendColumn) || first.key() == Some(Key::Status);
    columns.iter().all(explains) && columns.first().is_some_and(starts_with_mark)
}

/// Returns each box or emoji of a line, with the text up to the next one.
fn symbols(line: &str) -> Vec<(&str, &str)> {
    let mut found: Vec<(usize, usize)> = Vec::new();
    for (at, letter) in line.char_indices().take(LONGEST_LINE) {
        let length = match letter {
            _ if found.last().is_some_and(|last| at < last.1) => None,
            '[' => checkbox(&line[at..]).map(|(mark, _)| mark.len() + 2),
            _ => is_emoji(letter).then(|| leading_emoji(&line[at..]).0.len()),
        };
        found.extend(length.map(|length| (at, at + length)));
    }
    let ends = found.iter().skip(1).map(|next| next.0).chain([line.len()]);
    found.iter().zip(ends).map(|((start, end), next)| (&line[*start..*end], &line[*end..next])).collect()
}

/// Reads a status that follows a name, as in `Ana 已审核通过`.
fn after_name<'t>(meaning: &'t str, lexicon: &Lexicon) -> Option<Status<'t>> {
    let (name, rest) = meaning.trim().split_once(' ')?;
    lexicon
        .leading_word(rest)
        .filter(|status| name.is_ascii() && !rest.is_ascii() && status.rest().is_empty())
}

fn define(line: &str, lexicon: &mut Lexicon) {
    let symbols = symbols(line);
    for (symbol, meaning) in &symbols {
        let meaning = meaning.trim_start_matches(|letter| !is_letter(letter));
        let first_choice =
            meaning.split(" or ").next().unwrap_or(meaning).split('或').next().unwrap_or(meaning);
        let Some(status) = lexicon.leading_word(first_choice) else { continue };
        let word = status.word.trim_end_matches(|letter| !is_letter(letter));
        if symbol.starts_with('[') {
            // An empty box is the mark of every state that has none of its own.
            if *symbol != "[ ]" {
                lexicon.define(symbol, status.state, StatusSource::Legend);
            }
        } else {
            lexicon.define(symbol, status.state, StatusSource::Legend);
            lexicon.spellings.push((status.state, format!("{symbol} {word}")));
        }
        lexicon.spellings.push((status.state, (*symbol).to_owned()));
    }
    let pair = line.split_once([':', '：', '=', '—', '–']).or_else(|| line.split_once(" - "));
    if let Some((word, meaning)) = pair.map(|(word, meaning)| (unwrapped(word), meaning))
        && word.contains(is_letter)
        && !Group::Legend.has(word)
        && Meanings::of(word).key() != Some(Key::Status)
        && lexicon.lookup(word).is_none()
        && let Some(status) = lexicon.leading_word(meaning).or_else(|| after_name(meaning, lexicon))
    {
        lexicon.define(word, status.state, StatusSource::Legend);
        lexicon.spellings.push((status.state, word.to_owned()));
    } else if symbols.is_empty() {
        for word in line.split([':', '：', ',', '，', '、', '|', '/', '→', '。', '.', '—']).map(unwrapped)
        {
            lexicon.spellings.extend(lexicon.lookup(word).map(|(state, _)| (state, word.to_owned())));
        }
    }
}
