//! Lists a module's aliases and ifuncs, which the reader leaves out, for a tool that follows calls by name.

use super::Result;
use super::module::items;
use super::parser::Parser;
use super::source::Source;
use super::survey;
use super::token::Class;
use crate::ir::Linkage;

#[derive(Debug, PartialEq, Eq)]
pub struct Alias {
    pub name: String,
    pub linkage: Linkage,
    /// The symbol that it is another name of. `None` for an ifunc, and where an address is computed.
    pub aliasee: Option<String>,
}

/// Of text that [`super::read`] takes.
pub fn aliases(text: &str) -> Result<Vec<Alias>> {
    let source = Source::new(text)?;
    let outermost = survey::outermost(&source)?;
    let (mut parser, mut aliases) = (Parser::new(&source, &outermost), Vec::new());
    for item in items(&outermost)?.iter().filter(|item| item.tokens[0].class == Class::Global) {
        parser.at = parser.nth(item.start(), 2).start();
        let linkage = parser.prefix()?.linkage;
        let Some(kind) = parser.eat_any("alias ifunc") else { continue };
        let rest = || parser.tokens(parser.at).take_while(|token| token.start() < item.end);
        let is_plain = kind.text == "alias" && rest().all(|token| !matches!(token.text, "getelementptr" | "inttoptr"));
        let aliasee = rest().find(|token| is_plain && token.class == Class::Global);
        aliases.push(Alias {
            name: item.tokens[0].name()?,
            linkage,
            aliasee: aliasee.map(|it| it.name()).transpose()?,
        });
    }
    Ok(aliases)
}
