//! The doctor's report.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, inset};
use super::text::{self, line, span};
use super::theme;
use crate::language::Language;
use crate::runtime::doctor::{Diagnosis, Health};

pub fn draw(canvas: &mut Canvas, body: Rect, found: &[Diagnosis], scroll: usize, language: Language) {
    let inside =
        inset(canvas.popup(body, line(language.pick("Doctor", "诊断"), theme::STRONG), theme::FOCUS));
    let (mut lines, width) = (Vec::new(), usize::from(inside.width));
    for Diagnosis { subject, health, message, fix } in found {
        let mark = match health {
            Health::Ok => span("✓ ", theme::GOOD),
            Health::Warning => span("! ", theme::NEEDS_YOU),
            Health::Error => span("✗ ", theme::BAD),
        };
        let mut said = message.get(language).lines();
        let first: Line = [
            span(format!("{subject}  "), theme::STRONG),
            span(said.next().unwrap_or_default(), theme::PLAIN),
        ]
        .into_iter()
        .collect();
        lines.extend(text::hanging(mark, &first, width));
        for output in said {
            lines.extend(text::hanging(span("    ", theme::PLAIN), &line(output, theme::MUTED), width));
        }
        if let Some(fix) = fix {
            lines.extend(text::hanging(
                span("  → ", theme::FOCUS),
                &line(fix.get(language), theme::PLAIN),
                width,
            ));
        }
    }
    canvas.scrolling_text(body, inside, &lines, scroll);
}
