//! Writes a new task's first lines, in the shape of the tasks around it. Its fields are set
//! afterwards.

use super::{EditTarget, PageEditor, Value, Wording, title};
use crate::board::card::{Card, CardKind, Origin};
use crate::board::layout::is_task_stem;
use crate::board::markdown::Span;
use crate::board::markdown::field::Form;
use crate::board::markdown::front_matter;
use crate::board::markdown::line_end::line_end;
use crate::board::markdown::outline::Kind;
use crate::board::page::Page;
use crate::board::shape::grid::Grid;
use crate::board::shape::table::Table;
use crate::board::vocabulary::{Group, Key, is_letter, normalise};
use crate::board::{Board, Edit, FilePatch, NewTask, Patch, RepoPath, State, TaskId, id};

const LONGEST_SLUG: usize = 60;
const MOST_FINISHED: usize = 100;

/// Returns the ways to start the task, the most natural first.
pub fn initial_patches(board: &Board, new: &NewTask) -> Vec<Patch> {
    let file = board.file_for(new).unwrap_or(&board.location.path);
    let new = &NewTask { id: new.id.as_ref().map(|id| board.id_in_file(id, file).into()), ..new.clone() };
    if new.id.as_ref().is_some_and(|id| !id::is_safe(id.as_str())) {
        return Vec::new();
    }
    let titles = title::spellings(&new.title);
    let main = board.page(file).map(|page| PageEditor::new(board, page));
    let patch = |title: &String| {
        let listed = main.iter().map(|editor| editor.patch(vec![on_page(editor, new, title)]));
        let has_file = board.sources.card_folder.as_ref().filter(|_| main.is_none() || new.id.is_some());
        listed.chain(has_file.into_iter().flat_map(|folder| in_file(board, folder, new, title))).collect()
    };
    titles.iter().map(patch).collect()
}

fn on_page(editor: &PageEditor, new: &NewTask, title: &str) -> Edit {
    let page = editor.page;
    let column = editor.column_for(new.state).or_else(|| editor.column_for(State::Ready));
    let outermost = page.cards.iter().rev().max_by_key(|card| card.lines.end);
    let is_open =
        |card: &&Card| card.column.is_none() && card.task.id.as_str().is_empty() == new.id.is_none();
    let finished = finished_sections(editor);
    let is_numbered = |title: &str| editor.board.sources.rules.around_number(title).is_some();
    let fitness = |card: &&Card| {
        let is_finished = finished.iter().any(|lines| lines.contains(&card.lines.start));
        (is_numbered(&new.title) && is_numbered(&card.task.title), !is_finished, card.lines.end)
    };
    let like_it =
        page.cards.iter().filter(is_open).filter(|card| same_family(card, new)).rev().max_by_key(fitness);
    let is_column_led =
        page.cards.iter().filter(|card| card.column.is_some()).count() * 2 >= page.cards.len();
    let column = column.filter(|_| is_column_led);
    let model = column
        .and_then(|column| editor.last_card_in(column))
        .or(like_it.filter(|_| column.is_none()))
        .or(outermost);
    if let Some(CardKind::Cell(header)) = model.map(|model| model.kind)
        && let Some(grid) = Grid::at(editor.source(), header)
    {
        return grid.add(editor, new.state, &with_id(new, &with_escaped_pipes(title)));
    }
    let in_column = |at: &&usize| column.is_none_or(|column| page.columns[column].lines.contains(at));
    let header = match model.map(|model| model.kind) {
        Some(CardKind::Row(header)) if in_column(&&header) => Some(header),
        Some(CardKind::Row(header)) => page.tables.iter().rfind(in_column).copied().or(Some(header)),
        Some(_) => None,
        None => page.tables.iter().rfind(in_column).copied(),
    };
    if let Some(header) = header {
        return row(editor, header, column.filter(|_| !in_column(&&header)), model, new, title);
    }
    let kind =
        model.map_or(if column.is_some() { CardKind::Item } else { CardKind::Section }, |model| model.kind);
    let lines = match model {
        Some(model) => lines_like(editor, model, new, title),
        None => default_lines(editor, kind, new, title),
    };
    match (column, model) {
        (Some(column), _) => editor.append_to_column(column, kind, lines),
        (None, Some(model)) => editor.append_after(model, kind, lines),
        (None, None) => {
            let end = editor.outline.trimmed_end(0..editor.outline.lines.len());
            let gap = (end > 0).then(String::new);
            editor.insert_lines(end, &gap.into_iter().chain(lines).collect::<Vec<_>>())
        }
    }
}

/// Returns the last sections that are named for finished work, as "Completed context" is, and hold nothing else.
fn finished_sections(editor: &PageEditor) -> Vec<Span> {
    let (outline, cards) = (&editor.outline, &editor.page.cards);
    let section = |at: usize| {
        let level = outline.lines[at].level()?;
        let is_named = Group::State(State::Done).occurs_in(&normalise(outline.lines[at].content));
        is_named.then(|| at + 1..outline.section_end(at, level))
    };
    let is_closed = |lines: &Span| {
        cards.iter().filter(|card| lines.contains(&card.lines.start)).all(|card| card.task.state.is_closed())
    };
    (0..outline.lines.len()).rev().filter_map(section).take(MOST_FINISHED).filter(is_closed).collect()
}

/// Escapes each pipe once, even in a title that is already escaped.
pub fn with_escaped_pipes(title: &str) -> String {
    title.replace("\\|", "|").replace('|', "\\|")
}

fn same_family(card: &Card, new: &NewTask) -> bool {
    new.id.as_ref().is_none_or(|id| id::family(id.as_str()) == id::family(card.task.id.as_str()))
}

fn with_id(new: &NewTask, title: &str) -> String {
    match &new.id {
        Some(id) if id::is_numeric(id.as_str()) => format!("#{id} {title}"),
        Some(id) => format!("{id} {title}"),
        None => title.to_owned(),
    }
}

/// Puts an ID between the marks that another ID has around it, but not within that one's link or strike-out.
fn framed(id: &TaskId, before: &str, after: &str) -> String {
    let unlinked = after.split_once("](").and_then(|(_, target)| target.split_once(')'));
    let (before, after) =
        unlinked.map_or((before, after), |(_, after)| (before.trim_end_matches('['), after));
    format!("{before}{id}{}", if after.is_empty() { " " } else { after }).replace("~~", "")
}

/// Adds a table row. If `column` is given, it has no table yet, and gets a copy of this one's
/// header.
fn row(
    editor: &PageEditor,
    header: usize,
    column: Option<usize>,
    model: Option<&Card>,
    new: &NewTask,
    title: &str,
) -> Edit {
    let table = Table::at(editor.source(), header);
    let has_id_column = table.column(Key::Id).is_some();
    let title = with_escaped_pipes(title);
    let text = editor.outline.text;
    let id_cell = model.and_then(|model| {
        text[model.field(Key::Id)?.value.clone()]
            .split_once(model.task.id.as_str())
            .filter(|_| model.has_id())
    });
    let like_model = |frame: Option<(&str, &str)>| Some(framed(new.id.as_ref()?, frame?.0, frame?.1));
    let row = table.row(&editor.outline, |_, key| match key {
        Some(Key::Id) => like_model(id_cell)
            .map(|id| id.trim_end().to_owned())
            .or(new.id.as_ref().map(ToString::to_string))
            .unwrap_or_default(),
        Some(Key::Title) if has_id_column => title.clone(),
        Some(Key::Title) => {
            let frame = model.and_then(|model| editor.source().head(&text[model.head.clone()]).frame);
            like_model(
                frame.filter(|(before, after)| before.matches('*').count() == after.matches('*').count()),
            )
            .map_or_else(|| with_id(new, &title), |id| id + &title)
        }
        Some(Key::Status) => editor.spell(new.state, model, Origin::Field),
        _ => String::new(),
    });
    match column {
        Some(column) => {
            let lines = &editor.outline.lines;
            editor.append_to_column(
                column,
                CardKind::Section,
                vec![lines[header].raw.to_owned(), lines[header + 1].raw.to_owned(), row],
            )
        }
        None => table.append(editor, row),
    }
}

/// Copies the model's first line with another ID and title, and adds a status wherever the model
/// has one.
fn lines_like(editor: &PageEditor, model: &Card, new: &NewTask, title: &str) -> Vec<String> {
    let (outline, text) = (&editor.outline, editor.outline.text);
    let line = &outline.lines[model.lines.start];
    let head = editor.source().head(line.content);
    let marker = line.level().map_or_else(|| editor.bullet_after(model), |level| "#".repeat(level) + " ");
    let quote = if line.content.starts_with('`') { "`" } else { "" };
    let mut first = marker + &head.checkbox.map(|_| format!("{quote}[ ]{quote} ")).unwrap_or_default();
    let name_start = head.frame.map_or(head.title, |(before, _)| before);
    let status = head.status.filter(|_| head.checkbox.is_none());
    let word = editor.spell(new.state, Some(model), Origin::Head);
    let prefix = status
        .map(|status| outline.span(status.value))
        .filter(|span| span.end <= outline.span(name_start).start);
    if let Some(span) = &prefix {
        first += &format!(
            "{}{word}{}",
            &text[model.head.start..span.start],
            text[span.end..outline.span(name_start).start].replace("~~", "")
        );
    }
    first += &match (&new.id, head.frame, head.id) {
        (Some(id), Some((before, after)), _) => framed(id, before, after) + title,
        (Some(id), None, Some(_)) => format!("{title} <!-- id: {id} -->"),
        _ => with_id(new, title),
    };
    if first.matches("**").count() % 2 == 1 {
        first += "**";
    }
    let word = editor.spell(new.state, Some(model), Origin::Field);
    let has_status_line = model.field(Key::Status).is_some_and(|field| field.form != Form::Inline);
    let is_said = head.checkbox.is_some()
        || prefix.is_some()
        || model.column.is_some()
        || model.origin == Origin::Column;
    if !has_status_line && is_said {
        return vec![first];
    }
    if !has_status_line && model.kind == CardKind::Item {
        let target = EditTarget { editor, card: model };
        return vec![first + &target.head_marks(&Value::one(Key::Status, word)).remove(0).new];
    }
    let has_gap = model.kind == CardKind::Section
        && outline.lines.get(model.lines.start + 1).is_some_and(|line| line.kind == Kind::Blank);
    let bullet = (model.kind == CardKind::Item).then_some("  - ");
    [first]
        .into_iter()
        .chain(has_gap.then(String::new))
        .chain(status_like(editor, model, word, bullet))
        .collect()
}

/// Writes a status as the model does, on a line with a label or under a heading of its own.
fn status_like(editor: &PageEditor, model: &Card, word: String, bullet: Option<&str>) -> Vec<String> {
    let headed = model.field(Key::Status).filter(|field| field.form == Form::Heading).and_then(|field| {
        let [heading, value] = [&field.label, &field.value].map(|span| editor.line_of(span.start));
        editor.outline.lines.get(heading..value).filter(|lines| !lines.is_empty())
    });
    match headed {
        Some(lines) => lines.iter().map(|line| line.raw.to_owned()).chain([word]).collect(),
        None => EditTarget { editor, card: model }.field_lines(&Value::one(Key::Status, word), bullet),
    }
}

fn default_lines(editor: &PageEditor, kind: CardKind, new: &NewTask, title: &str) -> Vec<String> {
    if kind == CardKind::Item {
        return vec![format!("- [ ] {}", with_id(new, title))];
    }
    let level =
        editor.outline.lines.iter().rev().find_map(|line| line.level()).map_or(2, |level| (level + 1).min(6));
    vec![
        format!("{} {}", "#".repeat(level), with_id(new, title)),
        status_line(editor.board, editor.spell(new.state, None, Origin::Field)),
    ]
}

fn status_line(board: &Board, word: String) -> String {
    format!("- {}{word}", Wording::of(board).pick("Status: ", "状态："))
}

fn in_file(board: &Board, folder: &RepoPath, new: &NewTask, title: &str) -> Patch {
    let sources = &board.sources;
    let model = board.cards().rfind(|(_, card)| card.kind == CardKind::File);
    let editor = model.map(|(page, _)| PageEditor::new(board, page));
    let lane = model
        .filter(|(page, _)| page.file.parent() != *folder)
        .and_then(|(_, card)| sources.folder_for(new.state, card.origin == Origin::Column));
    let file =
        lane.as_ref().map_or(folder.clone(), |lane| folder.join(lane)).join(&file_name(board, model, new));
    let own_word = || {
        sources
            .lexicon()
            .tool_status(new.state)
            .map_or(new.state.word(board.language), |(_, word)| word)
            .to_owned()
    };
    let word = editor
        .as_ref()
        .map_or_else(own_word, |editor| editor.spell(new.state, model.map(|(_, card)| card), Origin::Field));
    let has_front_matter =
        editor.as_ref().map_or(sources.tool.is_some(), |editor| editor.outline.front_matter > 0);
    let says_status = model.is_none_or(|(_, card)| card.origin != Origin::Column);
    let mut lines = Vec::new();
    if has_front_matter {
        let entry = |key: Key, name: &str, value: &str| {
            let usual = model.and_then(|(page, card)| {
                Some((page, card.field(key).filter(|field| field.form == Form::Yaml)?))
            });
            let [name, model] = usual.map_or([name, ""], |(page, field)| {
                [&field.label, &field.value].map(|span| &page.text[span.clone()])
            });
            format!("{name}: {}", front_matter::written(value, model))
        };
        lines.push("---".to_owned());
        lines.extend(new.id.iter().map(|id| entry(Key::Id, "id", id.as_str())));
        let has_name = model.is_some_and(|(page, card)| {
            card.field(Key::Title).is_none()
                && card.field(Key::Summary).is_some_and(|field| &page.text[field.label.clone()] == "name")
        });
        lines.push(entry(Key::Title, if has_name { "name" } else { "title" }, &new.title));
        lines.extend(says_status.then(|| entry(Key::Status, "status", &word)));
        lines.extend(sources.tool.iter().flat_map(|tool| tool.required_keys(new.created)));
        lines.push("---".to_owned());
    } else {
        let frame = editor
            .as_ref()
            .zip(model)
            .and_then(|(editor, (page, card))| editor.source().head(&page.text[card.head.clone()]).frame);
        let name = match (&new.id, frame.filter(|(before, _)| !before.contains('*'))) {
            (Some(id), Some((before, after))) => framed(id, before, after) + title,
            _ => with_id(new, title),
        };
        lines.push(format!("# {name}"));
        let status = match (&editor, model) {
            (Some(editor), Some((_, card))) => status_like(editor, card, word, None),
            _ => vec![status_line(board, word)],
        };
        lines.extend([String::new()].into_iter().chain(status).filter(|_| says_status));
    }
    let end = model.map_or("\n", |(page, _)| line_end(&page.text));
    let counted = sources.tool.iter().filter_map(|tool| {
        let (span, next) = (tool.counter.clone()?.0, new.id.as_ref()?.as_str().parse::<u64>().ok()? + 1);
        Some(FilePatch::edit(
            &tool.file,
            tool.text.clone(),
            vec![Edit::replace(&tool.text, span, next.to_string())],
        ))
    });
    [FilePatch::create(&file, lines.join(end) + end)].into_iter().chain(counted).collect()
}

/// Names the new file like the model's: `T007.md`, `task-7 - Some-title.md`, `007-some-title.md`.
fn file_name(board: &Board, model: Option<(&Page, &Card)>, new: &NewTask) -> String {
    let stem = model.and_then(|(page, _)| page.file.file_name().rsplit_once('.')).map(|(stem, _)| stem);
    let usual = board
        .sources
        .tool
        .as_ref()
        .map(|tool| if tool.counter.is_some() { "001-title" } else { "task-1 - Title" });
    let stem = stem.or(usual).unwrap_or("T1");
    let old = id::of_file(stem).unwrap_or_default();
    let rest = &stem[old.len()..];
    let separator = &rest[..rest.find(is_letter).unwrap_or(0)];
    let words = new
        .title
        .split(|letter| !is_letter(letter))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let slug: String = words.chars().take(LONGEST_SLUG).collect();
    let slug = if rest.contains(char::is_uppercase) { slug } else { slug.to_lowercase() };
    let id = new.id.as_ref().map_or("", |id| id.as_str());
    let number = id.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let name = match old {
        _ if id.is_empty() => {
            // The file's name must not give the task an ID.
            let slug =
                slug.replace(|letter: char| letter.is_ascii_digit() && id::of_file(&slug).is_some(), "");
            let slug = slug.trim_matches('-');
            if is_task_stem(slug) { slug } else { "untitled" }.to_owned()
        }
        "" => format!("{id}-{slug}"),
        _ => {
            let start = match (id::is_numeric(old), old.contains(char::is_lowercase)) {
                (true, _) => {
                    format!("{number:0>width$}", width = if old.starts_with('0') { old.len() } else { 1 })
                }
                (false, true) => id.to_lowercase(),
                (false, false) => id.to_owned(),
            };
            match rest {
                // The `.story` in `1.2.story.md` is the kind of file, and no title.
                _ if rest.is_empty() || Group::IdWord.has(rest) => start + rest,
                _ if slug.is_empty() => start,
                _ => format!("{start}{separator}{slug}"),
            }
        }
    };
    let is_taken = |name: &String| board.files().any(|file| file.file_name().eq_ignore_ascii_case(name));
    let names = (1..).map(|nth| if nth == 1 { format!("{name}.md") } else { format!("{name}-{nth}.md") });
    names.into_iter().find(|name| !is_taken(name)).unwrap_or_default()
}
