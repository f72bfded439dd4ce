//! The fields of a role's card: what it owns, what it may not touch, its states and its lead.

use crate::board::Role;
use crate::board::markdown::field::labelled;
use crate::board::markdown::inline::{link, plain};
use crate::board::markdown::outline::{Kind, Line, Outline, after_bullet};
use crate::board::markdown::paths::{NamedPath, Paths, Sense, looks_like_path};
use crate::board::markdown::{Span, value};
use crate::board::status::Lexicon;
use crate::board::vocabulary::{Meanings, RoleKey, says_nothing};

#[derive(Default)]
pub struct ParsedRole {
    pub role: Role,
    /// The line and the label of each field that was not wholly understood.
    pub unclear: Vec<(usize, String)>,
}

struct Field<'t> {
    key: RoleKey,
    at: usize,
    label: &'t str,
    values: Vec<&'t str>,
}

impl ParsedRole {
    /// Returns `None` if the lines have none of a role's fields.
    pub fn in_lines(outline: &Outline, lines: Span, lexicon: &Lexicon) -> Option<Self> {
        let mut fields = fields_in(outline, lines);
        // Forbidden paths are read last, since their meaning depends on what is owned.
        fields.sort_by_key(|field| field.key == RoleKey::Forbidden);
        let (mut role, mut unclear) = (Role::default(), Vec::new());
        for Field { key, at, label, values } in &fields {
            let is_clear = match key {
                RoleKey::Duty => {
                    role.duty = values.first().map(|duty| plain(duty));
                    true
                }
                RoleKey::Lead => {
                    role.lead = values.first().and_then(|lead| value::owner(lead));
                    true
                }
                RoleKey::Owns => take_owned(&mut role, paths_in(values)),
                RoleKey::Forbidden => take_forbidden(&mut role, paths_in(values)),
                RoleKey::States => take_states(&mut role, values, lexicon),
            };
            if !is_clear {
                unclear.push((*at, (*label).to_owned()));
            }
        }
        (!fields.is_empty()).then_some(Self { role, unclear })
    }
}

/// Returns the bytes from the first to the last of the paths that a role's lines say it owns.
pub fn span_of_owned(outline: &Outline, lines: Span) -> Option<Span> {
    let field = fields_in(outline, lines).into_iter().find(|field| field.key == RoleKey::Owns)?;
    Some(outline.span(field.values.first()?).start..outline.span(field.values.last()?).end)
}

/// Finds a role's fields. Only the first of each kind counts.
fn fields_in<'t>(outline: &Outline<'t>, lines: Span) -> Vec<Field<'t>> {
    let mut fields: Vec<Field> = Vec::new();
    for at in lines.clone() {
        let line = &outline.lines[at];
        let content = after_bullet(line.content).unwrap_or(line.content);
        let (key, label, value) = match (line.kind, labelled(content)) {
            (Kind::Heading(_), None) if at > lines.start => (Meanings::of(content).role_key(), content, ""),
            (Kind::Item | Kind::Text | Kind::Quote | Kind::FrontMatter, Some(label)) => {
                (label.meanings.role_key(), label.label, label.value)
            }
            _ => continue,
        };
        let Some(key) = key.filter(|key| fields.iter().all(|seen| seen.key != *key)) else { continue };
        let end = if line.kind == Kind::Item { outline.item_end(at, lines.end) } else { lines.end };
        let below = outline.lines[at + 1..end].iter().skip_while(|line| line.kind == Kind::Blank);
        let is_listed =
            |below: &&Line| below.kind == Kind::Item || line.level().is_some() && below.is_prose();
        let below = below
            .take_while(is_listed)
            .filter(|_| value.is_empty() || line.kind == Kind::Item)
            .map(|line| line.content);
        let values = [value].into_iter().chain(below).filter(|value| !value.is_empty()).collect();
        fields.push(Field { key, at, label, values });
    }
    fields
}

fn paths_in(values: &[&str]) -> Paths {
    // Front matter lists paths in square brackets.
    Paths::of(values.iter().map(|value| {
        let list = value.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
        list.filter(|_| link(value).is_none()).unwrap_or(value)
    }))
}

/// Returns whether the field was wholly understood. A doubtful path is not owned.
fn take_owned(role: &mut Role, paths: Paths) -> bool {
    let mut is_clear = !paths.is_unclear;
    for NamedPath { path, sense, .. } in paths.named {
        match sense {
            Sense::Listed | Sense::Introduced => role.owns.push(path),
            Sense::Negated | Sense::Excepted => role.forbidden.push(path),
            Sense::Mentioned => is_clear &= !looks_like_path(&path),
        }
    }
    is_clear && !(role.owns.is_empty() && paths.has_prose)
}

/// Returns whether the field was wholly understood. A doubtful path is forbidden, unless the role
/// owns it.
fn take_forbidden(role: &mut Role, paths: Paths) -> bool {
    let mut is_clear = !(paths.named.is_empty() && paths.has_prose);
    for NamedPath { path, sense, .. } in paths.named {
        let is_owned =
            role.owns.iter().any(|owned| owned.trim_end_matches('/') == path.trim_end_matches('/'));
        match sense {
            Sense::Mentioned | Sense::Negated | Sense::Excepted if is_owned => {}
            Sense::Excepted => is_clear = false,
            _ => role.forbidden.push(path),
        }
    }
    is_clear
}

fn take_states(role: &mut Role, values: &[&str], lexicon: &Lexicon) -> bool {
    if values.iter().all(|value| says_nothing(value) && lexicon.lookup(value).is_none()) {
        return true;
    }
    let (mut states, mut is_clear) = (Vec::new(), true);
    for value in values {
        let (listed, is_understood) = lexicon.listed_states(value);
        states.extend(listed);
        is_clear &= is_understood;
    }
    !role.states.insert(states).is_empty() && is_clear
}
