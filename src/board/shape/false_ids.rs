//! Removes the IDs that the whole page shows to be none.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use crate::board::card::Card;
use crate::board::id;
use crate::board::markdown::inline::checkbox;
use crate::board::vocabulary::{Group, Key};

pub fn remove(text: &str, cards: &mut [Card]) {
    drop_row_numbers(cards);
    drop_product_names(text, cards);
}

/// Numbers that start again from one in each table or list are row numbers, not IDs.
fn drop_row_numbers(cards: &mut [Card]) {
    let mut firsts: HashMap<_, Vec<&Card>> = HashMap::new();
    for card in cards.iter().filter(|card| card.task.id.as_str() == "1") {
        firsts.entry(discriminant(&card.kind)).or_default().push(card);
    }
    let is_apart = |pair: &[&Card]| pair[0].lines.end < pair[1].lines.start;
    let restarting: Vec<_> =
        firsts.iter().filter(|(_, ones)| ones.windows(2).any(is_apart)).map(|(kind, _)| *kind).collect();
    for card in cards.iter_mut().filter(|card| restarting.contains(&discriminant(&card.kind))) {
        if card.task.id.as_str().bytes().all(|byte| byte.is_ascii_digit()) {
            card.task_mut().id = "".into();
        }
    }
}

/// Among tasks without IDs, a lone `S3` or `2.5` is the first word of a title.
fn drop_product_names(text: &str, cards: &mut [Card]) {
    let mut families: HashMap<String, HashSet<String>> = HashMap::new();
    for id in cards.iter().filter(|card| card.has_id()).map(|card| card.task.id.as_str()) {
        families.entry(id::family(id)).or_default().insert(id.to_owned());
    }
    if cards.iter().filter(|card| card.has_id()).count() * 2 >= cards.len() {
        return;
    }
    for card in cards.iter_mut().filter(|card| card.has_id() && card.field(Key::Id).is_none()) {
        let (id, family) = (card.task.id.as_str(), id::family(card.task.id.as_str()));
        let is_version = family.is_empty() && id.matches('.').count() == 2;
        let is_surely_one =
            family == "t" || Group::IdWord.has(&family) || families[&family].len() > 1 && !is_version;
        let whole = format!("{id} {}", card.task.title);
        let first_word = whole.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let head = &text[card.head.clone()];
        let is_unframed =
            checkbox(head).map_or(head, |(_, rest)| rest).replace("**", "").starts_with(&first_word);
        if !is_surely_one && is_unframed {
            let task = card.task_mut();
            (task.id, task.title) = ("".into(), whole);
        }
    }
}
