//! Matches text against the templates of a target's syntax.

/// One statement of a template.
#[derive(Clone, Debug, Default)]
pub(super) struct Line<'a> {
    pub joins: bool,
    pub pieces: Vec<Piece<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Piece<'a> {
    /// A whole word, or one other character. Spaces may stand around it.
    Text(&'a str),
    Field(&'a str, Option<char>),
}

pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Cuts a template as [`super::Assembly::read`] cuts text.
pub(super) fn lines(mut template: &str, has_packets: bool) -> Vec<Line<'_>> {
    let (mut lines, mut is_in_packet) = (vec![Line::default()], false);
    while let Some(first) = template.chars().next() {
        let mut length = if is_word(first) { template.find(|c| !is_word(c)).unwrap_or(template.len()) } else { 1 };
        let piece = match first {
            '{' => {
                length = template.find('}').expect("a field is closed") + 1;
                let (name, letter) = template[1..length - 1].split_once(':').unwrap_or((&template[1..length - 1], ""));
                Some(Piece::Field(name, letter.chars().next()))
            }
            '\\' => {
                length = 2;
                (!has_packets).then_some(Piece::Text("{"))
            }
            '\n' | ';' | ' ' => None,
            '}' if has_packets => None,
            _ => Some(Piece::Text(&template[..length])),
        };
        match piece {
            Some(piece) => lines.last_mut().expect("there is a line").pieces.push(piece),
            None if first == ' ' => {}
            None => {
                is_in_packet = first == '\\' || is_in_packet && first != '}';
                lines.push(Line { joins: is_in_packet && first != '\\', pieces: Vec::new() });
            }
        }
        template = &template[length..];
    }
    lines.retain(|line| !line.pieces.is_empty());
    lines
}

/// What is left of the text after a piece of a template.
pub(super) fn after<'t>(text: &'t str, piece: &str) -> Option<&'t str> {
    text.trim_start().strip_prefix(piece).filter(|rest| !(piece.ends_with(is_word) && rest.starts_with(is_word)))
}

/// A sum of products of numbers, and the text after it.
pub(crate) fn number(text: &str) -> Option<(i128, &str)> {
    let (mut sum, (mut product, mut text)) = (0i128, literal(text)?);
    loop {
        if let Some((factor, rest)) = text.strip_prefix('*').and_then(literal) {
            (product, text) = (product.checked_mul(factor)?, rest);
        } else if let Some((next, rest)) =
            text.strip_prefix('+').or(Some(text).filter(|it| it.starts_with('-'))).and_then(literal)
        {
            (sum, product, text) = (sum.checked_add(product)?, next, rest);
        } else {
            return Some((sum.checked_add(product)?, text));
        }
    }
}

/// One in decimal or hexadecimal.
fn literal(text: &str) -> Option<(i128, &str)> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (word, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
    let size = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        // This would be octal.
        None if word.len() > 1 && word.starts_with('0') => return None,
        None => word.parse(),
    };
    Some((sign * i128::from(size.ok()?), rest))
}

/// A name, in quotes or not, and the text after it.
pub(crate) fn symbol(text: &str) -> Option<(String, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (name, rest) = text.split_at(text.find(|c| !is_word(c) && c != '.' && c != '$').unwrap_or(text.len()));
        return (name != "." && name.starts_with(|c: char| !c.is_ascii_digit() && c != '$'))
            .then(|| (name.into(), rest));
    };
    let (mut name, mut characters) = (String::new(), quoted.chars());
    loop {
        name.push(match characters.next()? {
            '"' => return Some((name, characters.as_str())),
            '\\' => characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })?,
            plain => plain,
        });
    }
}

/// The statements that one stands for. The first alias that matches is applied, and then those after it; one with an
/// empty replacement leaves the statement as it is.
///
/// In a pattern a field is one operand, `{n}` is a number, and `{..}` is all the rest. A first word may list several,
/// with `|`.
pub(super) fn rewritten(text: &str, aliases: &[(&str, &str)]) -> Vec<String> {
    let mnemonic = text.split(char::is_whitespace).next().unwrap_or_default();
    for (index, (pattern, replacement)) in aliases.iter().enumerate() {
        let (first, operands) = pattern.split_once(' ').unwrap_or((pattern, ""));
        let (pattern, rest) = match first.split('|').any(|name| name == mnemonic) {
            true => (operands, &text[mnemonic.len()..]),
            false if first.contains('{') => (*pattern, text),
            false => continue,
        };
        let mut fields = vec![("mnemonic", mnemonic)];
        if binds(&lines(pattern, false).pop().unwrap_or_default().pieces, rest, &mut fields) {
            if replacement.is_empty() {
                break;
            }
            let filled = fields
                .iter()
                .fold(replacement.to_string(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value));
            return filled.lines().flat_map(|line| rewritten(line, &aliases[index + 1..])).collect();
        }
    }
    vec![text.into()]
}

fn binds<'p, 't>(pieces: &[Piece<'p>], text: &'t str, fields: &mut Vec<(&'p str, &'t str)>) -> bool {
    match *pieces {
        [] => text.trim().is_empty(),
        // A field may be the end of a word, as a register's number is.
        [Piece::Text(piece), ref rest @ ..] if matches!(rest, [Piece::Field(..), ..]) => {
            text.trim_start().strip_prefix(piece).is_some_and(|text| binds(rest, text, fields))
        }
        [Piece::Text(piece), ref rest @ ..] => after(text, piece).is_some_and(|text| binds(rest, text, fields)),
        [Piece::Field(name, _), ref rest @ ..] => {
            let (known, mut depth) = (fields.iter().find(|field| field.0 == name).map(|field| field.1), 0);
            for (at, character) in text.char_indices() {
                depth += i32::from(character == '(') - i32::from(character == ')');
                if depth < 0 || character == ',' && depth == 0 && name != ".." {
                    break;
                }
                let (value, text) = text.split_at(at + character.len_utf8());
                fields.push((name, value.trim()));
                let is_whole =
                    depth == 0 && !value.trim().is_empty() && !(is_word(character) && text.starts_with(is_word));
                let is_whole = is_whole && (name != "n" || value.trim().parse::<i64>().is_ok());
                if is_whole && known.is_none_or(|known| known == value.trim()) && binds(rest, text, fields) {
                    return true;
                }
                fields.pop();
            }
            false
        }
    }
}
