//! Rules that name paths in a tree. A rule covers what it matches and everything below that.

use std::borrow::Cow;

use globset::{Candidate, Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Error;

/// Each rule starts at the root. `*` crosses folders, and `**/` stands for whole folders or none.
#[derive(Default)]
pub struct Globs {
    rules: Vec<String>,
    set: GlobSet,
    rule_of: Vec<usize>,
}

impl Globs {
    pub fn new(rules: &[impl AsRef<str>]) -> Result<Self, Error> {
        Self::reaching(rules, false)
    }

    /// With `within_names`, `*` does not cross folders.
    pub fn reaching(rules: &[impl AsRef<str>], within_names: bool) -> Result<Self, Error> {
        let mut set = GlobSetBuilder::new();
        let mut rule_of = Vec::new();
        for (number, rule) in rules.iter().enumerate() {
            let rule = rule.as_ref();
            // Braces list alternatives, but they also stand in names, and then need not pair up.
            let literal = glob(&literal_braces(rule), within_names)?;
            let listed = glob(rule, within_names).ok().filter(|listed| *listed != literal);
            for each in listed.into_iter().chain([literal]) {
                set.add(each);
                rule_of.push(number);
            }
        }
        let rules = rules.iter().map(|rule| rule.as_ref().into()).collect();
        Ok(Self { rules, set: set.build().map_err(refusal)?, rule_of })
    }

    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    /// The numbers of the rules that cover `path`, in order.
    pub fn covering(&self, path: &[u8]) -> Vec<usize> {
        let mut rules: Vec<_> = spellings(path).flat_map(|path| self.matching(&path)).collect();
        rules.sort_unstable();
        rules.dedup();
        rules
    }

    /// Whether a rule matches this very path, whatever it says of the folders above.
    pub fn names(&self, path: &[u8]) -> bool {
        spellings(path).any(|path| self.set.is_match_candidate(&Candidate::from_bytes(&path)))
    }

    fn matching(&self, path: &[u8]) -> Vec<usize> {
        let ends = (0..path.len()).filter(|&at| path[at] == b'/').chain([path.len()]);
        let matches =
            ends.flat_map(|end| self.set.matches_candidate(&Candidate::from_bytes(&path[..end])));
        matches.map(|glob| self.rule_of[glob]).collect()
    }
}

/// The matcher takes `?` for one byte, so it also gets each other character as one.
fn spellings(path: &[u8]) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let narrow = (!path.is_ascii()).then(|| {
        let text = String::from_utf8_lossy(path);
        text.chars().map(|c| if c.is_ascii() { c as u8 } else { 0xff }).collect()
    });
    std::iter::once(path.into()).chain(narrow.map(Cow::Owned))
}

fn glob(rule: &str, within_names: bool) -> Result<Glob, Error> {
    let mut builder = GlobBuilder::new(rule);
    builder.backslash_escape(false).allow_unclosed_class(true).empty_alternates(true);
    builder.literal_separator(within_names).build().map_err(refusal)
}

/// `rule` with each brace that is not in a class put in a class of its own.
fn literal_braces(rule: &str) -> String {
    let mut in_class = false;
    let spelled = rule.char_indices().map(|(at, letter)| {
        in_class = (in_class || (letter == '[' && rule[at..].contains(']'))) && letter != ']';
        if "{}".contains(letter) && !in_class { format!("[{letter}]") } else { letter.into() }
    });
    spelled.collect()
}

fn refusal(error: globset::Error) -> Error {
    Error::Format(error.kind().to_string())
}
