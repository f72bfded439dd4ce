//! Lines end at LF or CRLF, and at a lone CR in a file whose first line does.

/// Returns the file's first line end, which new lines copy.
pub fn line_end(text: &str) -> &'static str {
    let rest = text.find(['\n', '\r']).map_or("\n", |at| &text[at..]);
    if rest.starts_with('\n') {
        "\n"
    } else if rest.strip_prefix("\r\r").unwrap_or(&rest[1..]).starts_with('\n') {
        "\r\n"
    } else {
        "\r"
    }
}

/// Returns each line with its end. In a file with other line ends, a stray CR is text.
pub fn whole_lines(text: &str) -> impl Iterator<Item = &str> {
    let other_end = if line_end(text) == "\r" { b'\r' } else { b'\n' };
    let mut rest = text;
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', other_end, rest.as_bytes());
        let length = end.map_or(rest.len(), |at| at + if rest[at..].starts_with("\r\n") { 2 } else { 1 });
        let (line, after) = rest.split_at(length);
        rest = after;
        Some(line).filter(|line| !line.is_empty())
    })
}

/// Returns each line without its end.
pub fn bare_lines(text: &str) -> impl Iterator<Item = &str> {
    whole_lines(text).map(|line| line.trim_end_matches(['\n', '\r']))
}
