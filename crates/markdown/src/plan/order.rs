//! Which slices wait for which, and which must be proven together.

use std::collections::{HashMap, HashSet};

use planproof_model::Plan;
use planproof_model::text::one_line;

use super::source::Source;
use super::topics::Topic;
use crate::names::{Name, Rank};
use crate::{Problem, inline};

const HINT: &str = "write \"**Depends on:** 1, 2\" with the ids of other slices, or \"**Depends on:** none\"";

/// One slice's word that it needs another.
struct Need {
    slice: usize,
    on: usize,
    line: usize,
    /// It is said of the slice, and not of one of its tasks or in a diagram.
    is_firm: bool,
}

struct Links<'a> {
    source: &'a Source<'a>,
    /// The slice of each id in lower case: its own, and those of its tasks.
    ids: HashMap<String, usize>,
    needs: Vec<Need>,
    /// The slices whose list takes the place of the slice before.
    listed: HashMap<usize, usize>,
    errors: Vec<Problem>,
}

/// Gives each slice its dependencies and joins. Returns what makes the plan impossible to run.
pub fn link(source: &Source<'_>, plan: &mut Plan, warnings: &mut Vec<Problem>) -> Vec<Problem> {
    let tasks = source.blocks.iter().zip(&source.owners).filter(|(block, _)| block.tick.is_some());
    let mut ids: HashMap<_, _> = tasks
        .filter_map(|(block, owner)| {
            Some((
                Name::of(&block.text)
                    .filter(|name| name.rank == Rank::Number && name.id.parse::<u32>().is_err())?
                    .id
                    .to_lowercase(),
                (*owner)?,
            ))
        })
        .collect();
    ids.extend(source.units.iter().enumerate().map(|(index, unit)| (unit.id.to_lowercase(), index)));
    let mut links = Links { source, ids, needs: Vec::new(), listed: HashMap::new(), errors: Vec::new() };
    for index in 0..source.blocks.len() {
        match source.owners[index] {
            Some(slice) => {
                links.read_needs(slice, index);
                plan.slices[slice]
                    .joins
                    .extend(links.joins(slice, index).into_iter().map(|other| source.units[other].id.clone()));
            }
            None if source.topics[index] == Some(Topic::Order) => links.read_diagram(index),
            None => {}
        }
    }
    if let Some(doubtful) =
        links.needs.iter().find(|need| !need.is_firm && need.on > need.slice).filter(|_| links.apply(plan).is_some())
    {
        let message = format!(
            "slices {} and {} need each other, so they are built as they are written",
            plan.slices[doubtful.slice].id, plan.slices[doubtful.on].id
        );
        warnings.push(Problem::new(
            doubtful.line,
            message,
            "if the first cannot pass alone, prove them as one with `run --join`",
        ));
        links.needs.retain(|need| need.is_firm || need.on < need.slice);
    }
    if let Some(stuck) = links.apply(plan) {
        let line =
            links.needs.iter().find(|need| need.slice == stuck).map_or(plan.slices[stuck].line, |need| need.line);
        let message = format!("slice {} can never start: its dependencies form a circle", plan.slices[stuck].id);
        links.errors.push(Problem::new(
            line,
            message,
            format!("{HINT}; without that line, a slice depends on the one before"),
        ));
    }
    links.errors
}

impl Links<'_> {
    /// Writes the dependencies into the plan. Gives the first slice that can never start, if there is one.
    fn apply(&self, plan: &mut Plan) -> Option<usize> {
        let ids: Vec<_> = plan.slices.iter().map(|slice| slice.id.clone()).collect();
        plan.slices.iter_mut().for_each(|slice| slice.depends_on.clear());
        let mut seen = HashSet::new();
        for need in self.needs.iter().filter(|need| seen.insert((need.slice, need.on))) {
            plan.slices[need.slice].depends_on.push(ids[need.on].clone());
        }
        // "The slice before" is the one before in the native form. In others, what is written out may change the order.
        let ordered: Vec<_> =
            plan.in_order().iter().filter_map(|slice| self.ids.get(&slice.id.to_lowercase()).copied()).collect();
        let is_native =
            self.source.units.iter().any(super::outline::Unit::is_native) && self.needs.iter().all(|need| need.is_firm);
        let order = if is_native || ordered.len() < ids.len() { (0..ids.len()).collect() } else { ordered };
        for pair in
            order.windows(2).filter(|pair| !self.listed.contains_key(&pair[1]) && !seen.contains(&(pair[1], pair[0])))
        {
            plan.slices[pair[1]].depends_on.push(ids[pair[0]].clone());
        }
        let startable: HashSet<_> = plan.in_order().into_iter().map(|slice| &slice.id).collect();
        ids.iter().position(|id| !startable.contains(id))
    }

    fn read_needs(&mut self, slice: usize, index: usize) {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let unit = &source.units[slice];
        if let Some(field) = unit.todo.and_then(|todo| source.matter.todos[todo].fields.get("dependencies")) {
            let listed = field.value.split([' ', ',', '[', ']', '"', '\'']).filter(|id| !["", "-"].contains(id));
            return listed.for_each(|id| self.need(slice, id, field.line + 1, true, true));
        }
        let Some(Topic::Depends { is_whole }) =
            source.topics[index].filter(|_| block.level().is_none() && !block.is_code())
        else {
            let words = inline::prose(&block.text);
            let remark = pattern!(r"\((depends on|after|requires|blocked by):? ([^()]{1,200})\)")
                .captures(&words)
                .filter(|_| !block.is_code());
            let found = remark.map(|remark| self.references(&remark[2], &unit.word).0).unwrap_or_default();
            return found.iter().for_each(|id| self.need(slice, id, block.line(), false, false));
        };
        let text = if source.labels[index] == source.topics[index] { block.rest() } else { &block.text };
        let text = pattern!(r"\([^()]*\)?").replace_all(text, "").replace(['`', '*'], "");
        let is_firm =
            !source.ancestors(index).any(|outer| source.blocks[outer].tick.is_some() && !source.is_head(outer));
        let (found, is_only_ids) = self.references(&text.to_lowercase(), &unit.word);
        if is_whole && is_firm && (!found.is_empty() || (inline::is_none(&text) && source.inside(index).is_empty())) {
            self.listed.insert(slice, block.line());
        }
        if found.is_empty()
            && is_whole
            && is_firm
            && !inline::is_none(&text)
            && unit.is_native()
            && !text.trim().contains(' ')
        {
            self.need(slice, text.trim(), block.line(), true, true);
        }
        for id in found {
            self.need(slice, &id, block.line(), is_firm, is_firm && (is_whole || is_only_ids));
        }
    }

    fn need(&mut self, slice: usize, id: &str, line: usize, is_firm: bool, must_exist: bool) {
        let id = id.to_lowercase();
        let exact = self.ids.get(&id).copied();
        match exact
            .or_else(|| self.ids.get(id.split('.').next()?).copied().filter(|_| !self.source.units[slice].is_native()))
        {
            Some(on) if on == slice && !(is_firm && self.source.units[slice].id.to_lowercase() == id) => {}
            Some(on) => self.needs.push(Need { slice, on, line, is_firm }),
            None if must_exist => {
                let message = format!(
                    "slice {} depends on \"{}\", which is no slice of this plan",
                    self.source.units[slice].id,
                    one_line(&id, 40)
                );
                self.errors.push(Problem::new(line, message, HINT));
            }
            None => {}
        }
    }

    /// The ids that the words refer to, and whether they are all that is said. Among other words, an id must follow
    /// the plan's `word` for a slice: "Python 3" is none.
    fn references(&self, words: &str, word: &str) -> (Vec<String>, bool) {
        let is_name = |token: &str| [word, "slice", "task"].contains(&token.trim_end_matches('s')) && !token.is_empty();
        let is_id = |token: &str| {
            self.ids.contains_key(token) || pattern!(r"^([a-z]-?)?\d{1,4}[a-z]?(\.\d+)*([–-]\d{1,4})?$").is_match(token)
        };
        let tokens: Vec<_> = words
            .split([' ', ',', ';', '&', '+', '/', '\n'])
            .map(|token| token.trim_matches(['.', '#', ':', '_']))
            .filter(|token| !["", "and"].contains(token))
            .collect();
        let is_only_ids = tokens.iter().all(|token| is_id(token) || is_name(token));
        let (mut found, mut is_named) = (Vec::new(), false);
        for token in tokens {
            let is_task_id =
                token.starts_with('t') && token.contains(|c: char| c.is_ascii_digit()) && self.ids.contains_key(token);
            if is_id(token) && (is_only_ids || is_named || is_task_id) {
                let ends = token
                    .split_once(['-', '–'])
                    .and_then(|(from, to)| Some((from.parse::<u16>().ok()?, to.parse::<u16>().ok()?)));
                match ends.filter(|(from, to)| from < to && to - from <= 1000 && !self.ids.contains_key(token)) {
                    Some((from, to)) => found.extend((from..=to).map(|number| number.to_string())),
                    None => found.push(token.to_owned()),
                }
            } else {
                is_named = is_name(token);
            }
        }
        (found, is_only_ids)
    }

    /// Chains such as "A1 → B0 → A2".
    fn read_diagram(&mut self, index: usize) {
        let block = &self.source.blocks[index];
        let word = self.source.units.first().map(|unit| unit.word.clone()).unwrap_or_default();
        for line in block.text.to_lowercase().lines() {
            let stop = |part: &str| {
                let mut tokens = part
                    .split(|c: char| !c.is_alphanumeric() && c != '.')
                    .filter(|token| !token.is_empty() && *token != word);
                self.ids.get(tokens.next()?.trim_end_matches('.')).copied()
            };
            let stops: Vec<_> = pattern!(r"→|-+>|⇒|=>|─+[▶►>]").split(line).map(stop).collect();
            for pair in stops.windows(2) {
                if let [Some(on), Some(slice)] = *pair
                    && on != slice
                {
                    self.needs.push(Need { slice, on, line: block.line(), is_firm: false });
                }
            }
        }
    }

    /// The slices that this block says its own cannot stand without.
    fn joins(&mut self, slice: usize, index: usize) -> Vec<usize> {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let (words, word) = (inline::prose(&block.text), &source.units[slice].word);
        let is_label = source.labels[index] == Some(Topic::Join);
        let breaks = pattern!(
            r"(\b(not|won't|cannot|can't|doesn't|don't)( \w+)? (compile|build|type-?check|link)|\b(build|compilation|compile|type-?check)\w* (\w+ ){0,3}(broken|breaks?|fails?|errors?|red))",
            r"[^.]{0,60}?\buntil (after )?([^,;()]{1,60})",
        );
        let named = match breaks.captures(&words).filter(|_| !block.is_code()) {
            _ if is_label => block.rest().to_lowercase(),
            Some(found) => found.get(found.len() - 1).map_or("", |until| until.as_str()).to_owned(),
            None => return Vec::new(),
        };
        if !is_label && pattern!(r"^the next (task|slice|phase)").is_match(&named) {
            return Vec::from_iter((slice + 1 < source.units.len()).then_some(slice + 1));
        }
        let mut others = Vec::new();
        for id in self.references(&named, word).0 {
            match self.ids.get(&id) {
                Some(other) if is_label || *other > slice => others.push(*other),
                None if is_label => self.errors.push(Problem::new(
                    block.line(),
                    format!("there is no slice {id} to join"),
                    "name it by the id in its heading",
                )),
                _ => {}
            }
        }
        others
    }
}
