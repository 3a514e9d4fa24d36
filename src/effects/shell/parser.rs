//! Splits a script into simple commands.

use super::word::{ends_word, is_name_character};
use super::{Command, Script, UNKNOWN, Variables};

const MAX_NESTING: usize = 32;

/// Words that shape control flow and run nothing.
const KEYWORDS: &[&str] =
    &["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "time"];
const DECLARATIONS: &[&str] = &["export", "local", "readonly", "declare", "typeset"];
const STANDARD_STREAMS: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr"];

struct HereDocument {
    delimiter: String,
    is_quoted: bool,
    /// Where the command that reads it starts.
    command_start: usize,
}

pub struct Parser<'a> {
    text: &'a str,
    position: usize,
    nesting: usize,
    commands: Vec<Command>,
    here_documents: Vec<HereDocument>,
    pub variables: &'a mut Variables,
    pub in_backticks: bool,
    pub is_complete: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, variables: &'a mut Variables) -> Self {
        Self {
            text,
            position: 0,
            nesting: 0,
            commands: Vec::new(),
            here_documents: Vec::new(),
            variables,
            in_backticks: false,
            is_complete: true,
        }
    }

    pub fn run(mut self) -> Script {
        self.variables.earn(self.text.len());
        self.list(None);
        Script { commands: self.commands, is_complete: self.is_complete }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        self.peek().inspect(|character| self.position += character.len_utf8())
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        self.position += if is_there { prefix.len() } else { 0 };
        is_there
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.position += taken.len();
        taken
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let after = self.rest().strip_prefix(keyword);
        after.is_some_and(|after| after.chars().next().is_none_or(ends_word)) && self.eat(keyword)
    }

    pub fn parameter_name(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        match self.peek()? {
            '*' => self.next().map(|_| "@"),
            '0'..='9' | '@' | '?' | '#' | '!' | '$' => self.next().map(|_| &rest[..1]),
            _ => Some(self.take_while(is_name_character)).filter(|name| !name.is_empty()),
        }
    }

    /// Runs `read` one level deeper, or gives up on the rest of the script.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.nesting == MAX_NESTING {
            self.is_complete = false;
            self.position = self.text.len();
            return None;
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        Some(result)
    }

    /// The commands inside `$(…)`, backticks or a subshell.
    pub fn substitution(&mut self, closer: char) {
        let outer = std::mem::replace(&mut self.in_backticks, closer == '`');
        self.nested(|parser| parser.list(Some(closer)));
        self.in_backticks = outer;
    }

    fn skip_blanks(&mut self) {
        loop {
            self.take_while(|c| matches!(c, ' ' | '\t' | '\r'));
            if self.peek() == Some('#') {
                self.take_while(|c| c != '\n');
            }
            if !self.eat("\\\n") && !self.eat("\\\r\n") {
                return;
            }
        }
    }

    fn list(&mut self, closer: Option<char>) {
        loop {
            self.skip_blanks();
            if self.peek() == closer {
                self.next();
                return;
            }
            match self.peek() {
                None => return self.is_complete = false,
                Some('\n') => self.end_of_line(),
                _ if self.eat(";;") => self.case_pattern(),
                _ if self.eat("||") => self.mark_ignored_failure(),
                _ if self.eat("|") => self.mark_last(|command| command.is_piped = true),
                _ if self.eat(";") || self.eat("&") => {}
                _ if self.eat("((") => self.arithmetic(),
                _ if self.eat("()") => self.function_definition(),
                _ if self.eat("(") => self.substitution(')'),
                _ if self.eat(")") => self.is_complete = false,
                _ if self.eat_keyword("for") => self.for_loop(),
                _ if self.eat_keyword("case") => self.case_header(),
                _ if self.eat_keyword("function") => self.named_function(),
                _ if self.eat_keyword("esac") => {}
                _ if KEYWORDS.iter().any(|keyword| self.eat_keyword(keyword)) => {}
                _ => self.command(),
            }
        }
    }

    fn mark_last(&mut self, mark: impl FnOnce(&mut Command)) {
        self.commands.last_mut().map(mark);
    }

    fn mark_ignored_failure(&mut self) {
        let handler = self.rest().chars().take(200).take_while(|&c| c != '\n').collect::<String>();
        let is_group = handler.trim_start().starts_with(['{', '(']);
        let handler = handler.split(|c| c == ';' && !is_group).next().unwrap_or_default().trim();
        let goes_on = !handler.is_empty() && !handler.ends_with(['{', '\\']);
        let exits = ["exit", "false", "return"].iter().any(|word| handler.contains(word));
        self.mark_last(|command| command.may_fail = goes_on && (!exits || handler == "exit 0"));
    }

    /// `name()` was read as a command, and is none.
    fn function_definition(&mut self) {
        let name_end = self.text[..self.position - 2].trim_end().len();
        self.commands.pop_if(|command| command.span.end == name_end);
        self.variables.forget_arguments();
    }

    fn named_function(&mut self) {
        self.skip_blanks();
        self.word();
        self.variables.forget_arguments();
    }

    /// Words up to the next operator or line break.
    fn words(&mut self) -> Vec<String> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            let start = self.position;
            words.extend(self.word().fields());
            if self.position == start {
                return words;
            }
        }
    }

    fn for_loop(&mut self) {
        match self.words().as_slice() {
            [name, _in, values @ ..] => self.variables.replace(name, values.to_vec()),
            [name] => self.variables.replace(name, vec![UNKNOWN.into()]),
            [] => {}
        }
    }

    fn case_header(&mut self) {
        self.skip_blanks();
        self.word();
        self.skip_blanks();
        self.eat_keyword("in");
        self.case_pattern();
    }

    fn case_pattern(&mut self) {
        loop {
            self.skip_blanks();
            if self.eat_keyword("esac") {
                return;
            }
            // A pattern is a test like any other.
            let start = self.position;
            let words = ["[[".into()].into_iter().chain(self.words()).collect();
            self.commands.push(Command { words, span: start..self.position, ..Command::default() });
            if matches!(self.next(), None | Some(')')) {
                return;
            }
        }
    }

    fn command(&mut self) {
        let mut command = Command { span: self.position..self.position, ..Command::default() };
        let mut is_declaration = false;
        loop {
            let start = self.position;
            let is_test =
                command.program() == "[[" && command.words.last().is_some_and(|w| w != "]]");
            if is_test && self.rest().starts_with(['<', '>', '&', '|', '(', ')']) {
                command.words.extend(self.next().map(String::from));
            } else if self.eat("<(") || self.eat(">(") {
                self.substitution(')');
                command.words.push(UNKNOWN.into());
            } else if self.redirection(&mut command)
                || command.words.is_empty() && self.assignment(&mut command)
            {
                // Neither is a word.
            } else if command.words.is_empty() && DECLARATIONS.iter().any(|d| self.eat_keyword(d)) {
                is_declaration = true;
            } else {
                let fields = self.word().fields();
                command.words.extend(fields.into_iter().filter(|_| !is_declaration));
            }
            if self.position == start {
                break;
            }
            command.span.end = self.position;
            self.skip_blanks();
        }
        if command.span.is_empty() {
            self.is_complete = false;
            self.next();
        }
        match command.program() {
            "read" => (command.arguments().iter())
                .for_each(|name| self.variables.replace(name, vec![UNKNOWN.into()])),
            "shift" => self.variables.forget_arguments(),
            _ => {}
        }
        self.commands.push(command);
    }

    fn assignment(&mut self, command: &mut Command) -> bool {
        let start = self.position;
        let name = self.take_while(is_name_character);
        if name.is_empty() || !(self.eat("=") || self.eat("+=")) {
            self.position = start;
            return false;
        }
        let values = if self.eat("(") { self.array() } else { self.word().values() };
        command.assignments.push(format!("{name}={}", values.join(" ")));
        self.variables.add(name, values);
        true
    }

    fn array(&mut self) -> Vec<String> {
        let mut values = self.words();
        while !matches!(self.next(), None | Some(')')) {
            values.extend(self.words());
        }
        values
    }

    fn redirection(&mut self, command: &mut Command) -> bool {
        const OPERATORS: &[&str] =
            &["<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", ">", "<"];
        let start = self.position;
        self.take_while(|c| c.is_ascii_digit());
        let Some(&operator) = OPERATORS.iter().find(|operator| self.eat(operator)) else {
            self.position = start;
            return false;
        };
        self.skip_blanks();
        if self.rest().starts_with("<(") {
            return true;
        }
        let word = self.word();
        let is_quoted = word.is_quoted;
        let target = word.values().join(" ");
        match operator {
            "<<<" => command.stdin = Some(target),
            "<<" | "<<-" => self.here_documents.push(HereDocument {
                delimiter: target,
                is_quoted,
                command_start: command.span.start,
            }),
            "<" | "<&" => {}
            ">&" if matches!(target.as_str(), "1" | "2" | "-") => {}
            _ => command.writes_file |= !STANDARD_STREAMS.contains(&target.as_str()),
        }
        true
    }

    fn end_of_line(&mut self) {
        self.next();
        for here in std::mem::take(&mut self.here_documents) {
            let (start, mut end) = (self.position, self.position);
            while self.peek().is_some() {
                let line = self.take_while(|c| c != '\n');
                self.next();
                if line.trim_matches(['\t', '\r']) == here.delimiter {
                    break;
                }
                end = self.position;
            }
            let body =
                if here.is_quoted { self.text[start..end].into() } else { self.expand(start, end) };
            let mut recent = self.commands.iter_mut().rev().take(MAX_NESTING);
            match recent.find(|command| command.span.start == here.command_start) {
                Some(command) => command.stdin = Some(body),
                None => self.is_complete = false,
            }
        }
    }

    /// Expands a here-document's body by reading it as if the script ended there.
    fn expand(&mut self, start: usize, end: usize) -> String {
        let (text, position) = (self.text, self.position);
        (self.text, self.position) = (&text[..end], start);
        let body = self.nested(Self::here_text).unwrap_or_default();
        (self.text, self.position) = (text, position);
        body
    }
}
