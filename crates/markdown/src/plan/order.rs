//! Reads the dependencies between slices, and the joins that make slices be proven together.

use std::collections::{HashMap, HashSet};

use planproof_model::Plan;
use planproof_model::text::one_line;

use super::source::Source;
use super::topics::Topic;
use crate::names::{NumberedTitle, Rank};
use crate::{Problem, inline};

const HINT: &str = "write \"**Depends on:** 1, 2\" with the ids of other slices, or \"**Depends on:** none\"";

/// A statement that the slice at index `slice` depends on the slice at index `on`.
struct Dependency {
    slice: usize,
    on: usize,
    line: usize,
    /// The dependency is declared for the slice itself, and not for one of its tasks or in a diagram.
    is_declared: bool,
}

/// Where and how explicitly a dependency is written.
#[derive(Clone, Copy)]
struct Mention {
    line: usize,
    /// See `Dependency::is_declared`.
    is_declared: bool,
    /// An unknown id is an error, instead of being ignored.
    must_exist: bool,
}

struct Linker<'a> {
    source: &'a Source<'a>,
    /// The slice index for each lower-case slice id and task id.
    ids: HashMap<String, usize>,
    dependencies: Vec<Dependency>,
    /// The slices that list all their dependencies, and so do not depend on the previous slice by default. The value is
    /// the line of the list.
    listed: HashMap<usize, usize>,
    errors: Vec<Problem>,
}

/// Sets each slice's dependencies and joins. Returns the errors that prevent the plan from running.
pub fn link(source: &Source<'_>, plan: &mut Plan, warnings: &mut Vec<Problem>) -> Vec<Problem> {
    let tasks = source.blocks.iter().zip(&source.region_of).filter(|(block, _)| block.tick.is_some());
    let mut ids: HashMap<_, _> = tasks
        .filter_map(|(block, owner)| {
            Some((
                NumberedTitle::parse(&block.text)
                    .filter(|name| name.rank == Rank::Number && name.id.parse::<u32>().is_err())?
                    .id
                    .to_lowercase(),
                (*owner)?,
            ))
        })
        .collect();
    ids.extend(source.regions.iter().enumerate().map(|(index, region)| (region.id.to_lowercase(), index)));
    let mut linker = Linker { source, ids, dependencies: Vec::new(), listed: HashMap::new(), errors: Vec::new() };
    for index in 0..source.blocks.len() {
        match source.region_of[index] {
            Some(slice) => {
                linker.read_dependencies(slice, index);
                plan.slices[slice]
                    .joins
                    .extend(linker.joins(slice, index).into_iter().map(|other| source.regions[other].id.clone()));
            }
            None if source.topics[index] == Some(Topic::Order) => linker.read_diagram(index),
            None => {}
        }
    }
    if let Some(forward) =
        linker.dependencies.iter().find(|dependency| !dependency.is_declared && dependency.on > dependency.slice)
        && linker.apply(plan).is_some()
    {
        let message = format!(
            "slices {} and {} need each other, so they are built in the order written",
            plan.slices[forward.slice].id, plan.slices[forward.on].id
        );
        warnings.push(Problem::new(
            forward.line,
            message,
            "if the first cannot pass alone, prove them as one with `run --join`",
        ));
        linker.dependencies.retain(|dependency| dependency.is_declared || dependency.on < dependency.slice);
    }
    if let Some(stuck) = linker.apply(plan) {
        let line = linker
            .dependencies
            .iter()
            .find(|dependency| dependency.slice == stuck)
            .map_or(plan.slices[stuck].line, |dependency| dependency.line);
        let message = format!("slice {} can never start: its dependencies form a cycle", plan.slices[stuck].id);
        linker.errors.push(Problem::new(
            line,
            message,
            format!("{HINT}; without that line, a slice depends on the one before"),
        ));
    }
    linker.errors
}

impl Linker<'_> {
    /// Writes the dependencies into the plan. Returns the first slice that can never start, if any.
    fn apply(&self, plan: &mut Plan) -> Option<usize> {
        let ids: Vec<_> = plan.slices.iter().map(|slice| slice.id.clone()).collect();
        plan.slices.iter_mut().for_each(|slice| slice.depends_on.clear());
        let mut seen = HashSet::new();
        for dependency in self.dependencies.iter().filter(|dependency| seen.insert((dependency.slice, dependency.on))) {
            plan.slices[dependency.slice].depends_on.push(ids[dependency.on].clone());
        }
        // In the native format the previous slice is the one written before. In other dialects, stated dependencies may
        // reorder the slices first.
        let ordered: Vec<_> = plan
            .in_dependency_order()
            .iter()
            .filter_map(|slice| self.ids.get(&slice.id.to_lowercase()).copied())
            .collect();
        let is_native = self.source.regions.iter().any(super::outline::SliceRegion::is_native)
            && self.dependencies.iter().all(|dependency| dependency.is_declared);
        let order = if is_native || ordered.len() < ids.len() { (0..ids.len()).collect() } else { ordered };
        for pair in
            order.windows(2).filter(|pair| !self.listed.contains_key(&pair[1]) && !seen.contains(&(pair[1], pair[0])))
        {
            plan.slices[pair[1]].depends_on.push(ids[pair[0]].clone());
        }
        let startable: HashSet<_> = plan.in_dependency_order().into_iter().map(|slice| &slice.id).collect();
        ids.iter().position(|id| !startable.contains(id))
    }

    /// Records the dependencies of `slice` that the block at `index` states.
    fn read_dependencies(&mut self, slice: usize, index: usize) {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let region = &source.regions[slice];
        if let Some(field) = region.todo.and_then(|todo| source.front_matter.todos[todo].fields.get("dependencies")) {
            let listed = field.value.split([' ', ',', '[', ']', '"', '\'']).filter(|id| !["", "-"].contains(id));
            let mention = Mention { line: field.line + 1, is_declared: true, must_exist: true };
            return listed.for_each(|id| self.add_dependency(slice, id, mention));
        }
        // "Expected: PASS (after Task 3)" says when a check will pass, and not what must be built first.
        if block.is_code() || source.is_expected_output(index) {
            return;
        }
        let (Some(Topic::Depends { is_complete_list }), None) = (source.topics[index], block.level()) else {
            let words = inline::prose(&block.text);
            let remark = pattern!(r"\((depends on|after|requires|blocked by):? ([^()]{1,200})\)").captures(&words);
            let found = remark.map(|remark| self.references(&remark[2], &region.word).0).unwrap_or_default();
            let mention = Mention { line: block.line(), is_declared: false, must_exist: false };
            return found.iter().for_each(|id| self.add_dependency(slice, id, mention));
        };
        let text = if source.own_topics[index] == source.topics[index] { block.rest() } else { &block.text };
        let text = pattern!(r"\([^()]*\)?").replace_all(text, "").replace(['`', '*'], "");
        let is_declared =
            !source.ancestors(index).any(|outer| source.blocks[outer].tick.is_some() && !source.is_head(outer));
        let (found, is_only_ids) = self.references(&text.to_lowercase(), &region.word);
        if is_complete_list
            && is_declared
            && (!found.is_empty() || (inline::is_none(&text) && source.inside(index).is_empty()))
        {
            self.listed.insert(slice, block.line());
        }
        if found.is_empty()
            && is_complete_list
            && is_declared
            && !inline::is_none(&text)
            && region.is_native()
            && !text.trim().contains(' ')
        {
            self.add_dependency(
                slice,
                text.trim(),
                Mention { line: block.line(), is_declared: true, must_exist: true },
            );
        }
        for id in found {
            self.add_dependency(
                slice,
                &id,
                Mention {
                    line: block.line(),
                    is_declared,
                    must_exist: is_declared && (is_complete_list || is_only_ids),
                },
            );
        }
    }

    /// Records that `slice` depends on the slice or task `id`.
    fn add_dependency(&mut self, slice: usize, id: &str, Mention { line, is_declared, must_exist }: Mention) {
        let id = id.to_lowercase();
        let mut target = self.ids.get(&id).copied();
        // Outside the native format, an unknown "2.1" refers to slice 2.
        if target.is_none() && !self.source.regions[slice].is_native() {
            target = id.split('.').next().and_then(|major| self.ids.get(major)).copied();
        }
        match target {
            Some(on) if on == slice && !(is_declared && self.source.regions[slice].id.to_lowercase() == id) => {}
            Some(on) => self.dependencies.push(Dependency { slice, on, line, is_declared }),
            None if must_exist => {
                let message = format!(
                    "slice {} depends on \"{}\", which is not a slice of this plan",
                    self.source.regions[slice].id,
                    one_line(&id, 40)
                );
                self.errors.push(Problem::new(line, message, HINT));
            }
            None => {}
        }
    }

    /// Returns the ids that the text refers to, and whether the text consists only of ids.
    ///
    /// In other text, an id must follow `word`, the plan's term for a slice. So "Python 3" is not a reference.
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

    /// Records the dependencies in chains such as "A1 → B0 → A2".
    fn read_diagram(&mut self, index: usize) {
        let block = &self.source.blocks[index];
        let word = self.source.regions.first().map(|region| region.word.clone()).unwrap_or_default();
        for line in block.text.to_lowercase().lines() {
            let slice_in = |part: &str| {
                let mut tokens = part
                    .split(|c: char| !c.is_alphanumeric() && c != '.')
                    .filter(|token| !token.is_empty() && *token != word);
                self.ids.get(tokens.next()?.trim_end_matches('.')).copied()
            };
            let chain: Vec<_> = pattern!(r"→|-+>|⇒|=>|─+[▶►>]").split(line).map(slice_in).collect();
            for pair in chain.windows(2) {
                if let [Some(on), Some(slice)] = *pair
                    && on != slice
                {
                    self.dependencies.push(Dependency { slice, on, line: block.line(), is_declared: false });
                }
            }
        }
    }

    /// Returns the slices that, according to the block at `index`, must be proven together with `slice`.
    fn joins(&mut self, slice: usize, index: usize) -> Vec<usize> {
        let (source, block) = (self.source, &self.source.blocks[index]);
        let words = inline::prose(&block.text);
        let word = &source.regions[slice].word;
        let is_label = source.own_topics[index] == Some(Topic::Join);
        let breaks = pattern!(
            r"(\b(not|won't|cannot|can't|doesn't|don't)( \w+)? (compile|build|type-?check|link)|\b(build|compilation|compile|type-?check)\w* (\w+ ){0,3}(broken|breaks?|fails?|errors?|red))",
            r"[^.]{0,60}?\buntil (after )?([^,;()]{1,60})",
        );
        let named = match breaks.captures(&words) {
            _ if is_label => block.rest().to_lowercase(),
            Some(found) if !block.is_code() => found.get(found.len() - 1).map_or("", |until| until.as_str()).to_owned(),
            _ => return Vec::new(),
        };
        if !is_label && pattern!(r"^the next (task|slice|phase)").is_match(&named) {
            return if slice + 1 < source.regions.len() { vec![slice + 1] } else { Vec::new() };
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
