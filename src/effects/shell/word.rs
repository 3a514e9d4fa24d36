//! Reads one word: its quotes, escapes and expansions.

use super::UNKNOWN;
use super::parser::Parser;

/// Marks where an unquoted expansion splits a word in two.
const FIELD_BREAK: char = '\0';

/// One word of a script, as each text that it may expand to.
pub struct Word {
    texts: Vec<String>,
    pub is_quoted: bool,
}

impl Word {
    fn new() -> Self {
        Self { texts: vec![String::new()], is_quoted: false }
    }

    fn push(&mut self, character: char) {
        self.texts.iter_mut().for_each(|text| text.push(character));
    }

    /// Its texts where no splitting happens, as in an assignment.
    pub fn values(self) -> Vec<String> {
        self.texts.into_iter().map(|text| text.replace(FIELD_BREAK, " ")).collect()
    }

    /// The arguments that it becomes.
    pub fn fields(self) -> Vec<String> {
        if self.texts.iter().all(|text| !text.is_empty() && !text.contains(FIELD_BREAK)) {
            return self.texts;
        }
        let fields = self.texts.iter().flat_map(|text| text.split(FIELD_BREAK));
        fields.filter(|field| self.is_quoted || !field.is_empty()).map(str::to_owned).collect()
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub fn ends_word(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl Parser<'_> {
    pub fn word(&mut self) -> Word {
        let mut word = Word::new();
        while let Some(character) = self.peek() {
            if ends_word(character) || character == '`' && self.in_backticks {
                break;
            }
            self.next();
            match character {
                '\'' => self.single_quoted(&mut word),
                '"' => self.double_quoted(&mut word, true),
                '\\' => self.escaped(&mut word),
                '$' | '`' => self.expansion(character, &mut word, false),
                _ => self.literal(&mut word, character),
            }
        }
        word
    }

    /// The rest of the text as the body of an unquoted here-document.
    pub fn here_text(&mut self) -> String {
        let mut word = Word::new();
        self.double_quoted(&mut word, false);
        word.values().join("\n")
    }

    /// Each further text of a word is a copy, and counts against the allowance for copies.
    fn literal(&mut self, word: &mut Word, character: char) {
        if word.texts.len() > 1 && !self.variables.spend(word.texts.len()) {
            word.texts = vec![UNKNOWN.into()];
        }
        word.push(character);
    }

    fn escaped(&mut self, word: &mut Word) {
        word.is_quoted = true;
        if !self.eat("\n") && !self.eat("\r\n") {
            self.next().into_iter().for_each(|character| self.literal(word, character));
        }
    }

    fn single_quoted(&mut self, word: &mut Word) {
        word.is_quoted = true;
        while let Some(character) = self.next() {
            if character == '\'' {
                return;
            }
            self.literal(word, character);
        }
        self.is_complete = false;
    }

    fn double_quoted(&mut self, word: &mut Word, ends_at_quote: bool) {
        word.is_quoted = true;
        while let Some(character) = self.next() {
            match character {
                '"' if ends_at_quote => return,
                '\\' if self.rest().starts_with(['"', '\\', '$', '`', '\n']) => self.escaped(word),
                '$' | '`' => self.expansion(character, word, true),
                _ => self.literal(word, character),
            }
        }
        self.is_complete &= !ends_at_quote;
    }

    fn expansion(&mut self, opener: char, word: &mut Word, is_quoted: bool) {
        let values = if opener == '`' {
            self.substitution('`');
            None
        } else if self.eat("((") {
            self.arithmetic();
            None
        } else if self.eat("(") {
            self.substitution(')');
            None
        } else if self.eat("{") {
            self.nested(Self::braced).flatten()
        } else if let Some(name) = self.parameter_name() {
            self.variables.get(name)
        } else {
            // `$'…'` and `$"…"` are quotes; any other lone dollar is itself.
            if is_quoted || !self.rest().starts_with(['\'', '"']) {
                self.literal(word, '$');
            }
            return;
        };
        let Some(values) = values.filter(|values| self.can_combine(word, values)) else {
            return self.literal(word, UNKNOWN);
        };
        let spaces = |c: char| if c.is_whitespace() && !is_quoted { FIELD_BREAK } else { c };
        if let ([text], [value]) = (word.texts.as_mut_slice(), values.as_slice()) {
            return text.extend(value.chars().map(spaces));
        }
        let join =
            |text: &String, value: &String| text.chars().chain(value.chars().map(spaces)).collect();
        let texts = word.texts.iter().flat_map(|text| values.iter().map(|value| join(text, value)));
        word.texts = texts.collect();
    }

    fn can_combine(&mut self, word: &Word, values: &[String]) -> bool {
        let size = |texts: &[String]| texts.iter().map(|text| text.len() + 1).sum::<usize>();
        match word.texts.len() * values.len() {
            0 => false,
            1 => true,
            _ => {
                let bytes = size(&word.texts) * values.len() + size(values) * word.texts.len();
                self.variables.spend(bytes)
            }
        }
    }

    /// After `${`: a name, a whole array, or a name with a default. Anything else is unknown.
    fn braced(&mut self) -> Option<Vec<String>> {
        let values = self.parameter_name().and_then(|name| self.variables.get(name));
        if self.eat("}") || self.eat("[@]}") || self.eat("[*]}") {
            return values;
        }
        let has_default = [":-", ":=", "-", "="].iter().any(|operator| self.eat(operator));
        let is_required = self.eat(":?") || self.eat("?");
        let mut default = Word::new();
        while let Some(character) = self.next() {
            match character {
                '}' if has_default => return values.or_else(|| Some(default.values())),
                '}' => return values.filter(|_| is_required),
                '"' => self.double_quoted(&mut default, true),
                '\\' => self.escaped(&mut default),
                '$' | '`' => self.expansion(character, &mut default, true),
                _ => self.literal(&mut default, character),
            }
        }
        self.is_complete = false;
        None
    }

    /// After `((`. Only the commands that it may hide matter.
    pub fn arithmetic(&mut self) {
        self.nested(|parser| {
            let mut depth = 2;
            while let Some(character) = parser.next() {
                match character {
                    '(' => depth += 1,
                    ')' if depth == 1 => return,
                    ')' => depth -= 1,
                    '$' | '`' => parser.expansion(character, &mut Word::new(), true),
                    _ => {}
                }
            }
            parser.is_complete = false;
        });
    }
}
