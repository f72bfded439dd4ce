//! Markdown as styled lines.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::text::{self, span};
use super::theme;

const BULLET: &str = "• ";

pub fn checkbox(is_ticked: bool) -> Span<'static> {
    if is_ticked { span("[✓] ", theme::GOOD) } else { span("[ ] ", theme::FOCUS) }
}

pub fn render(markdown: &str, width: usize) -> Vec<Line<'static>> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut renderer = Renderer { width, ..Renderer::default() };
    // Leading space is trimmed, since a nested item on its own would parse as a block of code.
    for event in Parser::new_ext(markdown.trim_start_matches(['\u{feff}', ' ', '\t']), options) {
        renderer.handle(event);
    }
    renderer.end_line();
    renderer.lines
}

#[derive(Default)]
struct Renderer {
    width: usize,
    lines: Vec<Line<'static>>,
    content: Line<'static>,
    styles: Vec<Style>,
    /// The prefix that each enclosing block puts before the next line.
    prefixes: Vec<Span<'static>>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
}

impl Renderer {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(&tag),
            Event::End(tag) => self.close(tag),
            Event::InlineHtml(html) if html.starts_with("<br") => self.end_line(),
            Event::Html(html) | Event::InlineHtml(html) => self.write(&html, theme::MUTED),
            Event::Code(code) => self.write(&code, theme::CODE),
            Event::Text(content)
            | Event::InlineMath(content)
            | Event::DisplayMath(content)
            | Event::FootnoteReference(content) => self.write(&content, theme::PLAIN),
            // Boards put one field on each line, so a line break is meant.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => self.lines.push(text::line("─".repeat(self.width), theme::MUTED)),
            Event::TaskListMarker(is_ticked) => {
                if let Some(bullet) = self.prefixes.last_mut() {
                    *bullet = checkbox(is_ticked);
                }
            }
        }
    }

    fn open(&mut self, tag: &Tag) {
        let is_block = matches!(
            tag,
            Tag::Paragraph | Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::Table(_) | Tag::BlockQuote(_)
        );
        if is_block || matches!(tag, Tag::List(_) | Tag::Item) {
            self.end_line();
        }
        if is_block && self.prefixes.is_empty() && !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        match tag {
            Tag::List(first) => self.lists.push(*first),
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, *next + 1));
                self.prefixes.push(span(
                    number.map_or(BULLET.to_owned(), |number| format!("{number}. ")),
                    theme::FOCUS,
                ));
            }
            Tag::BlockQuote(_) | Tag::CodeBlock(_) => self.prefixes.push(span("│ ", theme::MUTED)),
            Tag::TableCell if !self.content.spans.is_empty() => {
                self.content.push_span(span(" │ ", theme::MUTED))
            }
            _ => {}
        }
        self.styles.push(match tag {
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => theme::STRONG,
            Tag::Emphasis => theme::PLAIN.add_modifier(Modifier::ITALIC),
            Tag::Strikethrough => theme::PLAIN.add_modifier(Modifier::CROSSED_OUT),
            Tag::Link { .. } => theme::PLAIN.add_modifier(Modifier::UNDERLINED),
            Tag::CodeBlock(_) => theme::CODE,
            Tag::MetadataBlock(_) => theme::MUTED,
            _ => theme::PLAIN,
        });
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        if !matches!(
            tag,
            TagEnd::Emphasis
                | TagEnd::Strong
                | TagEnd::Strikethrough
                | TagEnd::Link
                | TagEnd::Image
                | TagEnd::TableCell
        ) {
            self.end_line();
        }
        match tag {
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Item | TagEnd::BlockQuote(_) | TagEnd::CodeBlock => drop(self.prefixes.pop()),
            _ => {}
        }
    }

    fn write(&mut self, content: &str, own: Style) {
        let style = self.styles.iter().fold(theme::PLAIN, |all, style| all.patch(*style)).patch(own);
        for part in content.split_inclusive('\n') {
            self.content.push_span(span(part.trim_end_matches('\n'), style));
            if part.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let content = std::mem::take(&mut self.content);
        let indent: usize = self.prefixes.iter().map(Span::width).sum();
        for row in text::wrap(&content, self.width.saturating_sub(indent).max(8))
            .into_iter()
            .filter(|_| !content.spans.is_empty())
        {
            self.lines.push(self.prefixes.iter().cloned().chain(row).collect());
            for marker in self.prefixes.iter_mut().filter(|prefix| prefix.style != theme::MUTED) {
                *marker = " ".repeat(marker.width()).into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_hang_under_their_markers_and_markup_is_gone() {
        let lines =
            super::render("### T1 **Dark** mode\n- [x] keeps its `contrast` high\n  1. day\n> why\n", 20);
        let lines: Vec<String> = lines.iter().map(ToString::to_string).collect();
        assert_eq!(lines, ["T1 Dark mode", "[✓] keeps its", "    contrast high", "    1. day", "", "│ why"]);
    }
}
