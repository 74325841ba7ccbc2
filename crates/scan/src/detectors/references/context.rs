//! What the words around a path or a command say of it.

use planproof_markdown::blocks::Shape;
use planproof_markdown::inline;

use crate::page::Page;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The page takes for granted that it is there.
    Relied,
    /// It is to be written.
    Output,
    /// An example, a possibility, or something that is ruled out or past.
    Passing,
}

/// `at` is the reference's place in the text of the block at `index`.
pub fn use_of(page: &Page<'_>, index: usize, at: usize, is_command: bool) -> Use {
    let block = &page.blocks[index];
    let (before, after) = block.text.split_at(at);
    let (before, after) = if block.is_code() {
        let comment = before.lines().next_back().filter(|line| line.starts_with('#')).unwrap_or_default();
        (
            comment.to_lowercase(),
            after.lines().next().and_then(|line| line.split_once(" #")).map_or("", |(_, remark)| remark).to_lowercase(),
        )
    } else {
        let (before, after) = (inline::prose(before), inline::prose(after));
        let start = pattern!(r"[^.]{3}[.!?] ")
            .find_iter(&before)
            .filter(|end| !end.as_str().contains("etc"))
            .last()
            .map_or(0, |end| end.end());
        let end = pattern!(r"[^.]{3}[.!?] |^.{0,2}[.!?] ").find(&after).map_or(after.len(), |end| end.end());
        (before[start..].to_owned(), after[..end].to_owned())
    };
    let above = index
        .checked_sub(1)
        .map(|above| &page.blocks[above])
        .filter(|above| block.is_code() && !above.is_code() && above.level().is_none());
    let header = if let Shape::Row(Some(header)) = block.shape { Some(&page.blocks[header]) } else { None };
    let outer: Vec<_> =
        above.into_iter().chain(header).chain(page.ancestors(index)).filter(|outer| outer.level() != Some(1)).collect();
    let leads: Vec<_> = outer
        .iter()
        .map(|outer| (outer.level().is_some(), inline::prose(&outer.text)))
        .map(|(is_heading, words)| (is_heading, words.rsplit(". ").next().unwrap_or_default().to_owned()))
        .collect();
    let writes = pattern!(
        r"\b(creat\w+|writ(e|es|ten|ing)|sav(e|es|ed|ing)|generat\w+|outputs?|produc\w+|emit\w*|append\w*|stor(e|es|ed)|record(s|ed)?|dump\w*|export(s|ed)?|scaffold\w*|deliverables?|artifacts?",
        r"|add(s|ed|ing)?|new|put|place|copy|move|rename|call it|named?|log(s|ged)? (it|to|in)|document (\w+ )?in|draft|maintain|implement)\b|→|->|创建|生成|新建|作成|созда",
    );
    let is_made = pattern!(
        r"^[^a-z]{0,6}(is |are |will be |gets )?(auto-?)?(created?|generated|written|new|output|git-?ignored)\b"
    );
    let is_section_of_outputs = |(is_heading, words): &(bool, String)| {
        if *is_heading {
            pattern!(r"\b(outputs?|deliverables?|artifacts?|to create|new files|generated)\b").is_match(words)
        } else {
            writes.is_match(words)
        }
    };
    if !is_command && (writes.is_match(&before) || is_made.is_match(&after) || leads.iter().any(is_section_of_outputs))
    {
        return Use::Output;
    }
    let hedges = pattern!(
        r"\be\.g\b|\b(for (example|instance)|examples?|etc|any|such as|like|say|suppose|imagine|hypothetical|sample|typical\w*|usually|often|common(ly)?|look for|check (for|whether|if)|search for",
        r"|if (\S+ ){0,5}(exists?|present|available|applicable|any|found|defined|configured|missing|absent|has|have|provides?|uses?|requires?|supports?|there)|(when|where) (present|available|applicable)",
        r"|optional(ly)?|or (the )?(\S+ )?(equivalent|similar|\w+-specific)|may|might|could|your|planned|future|todo|proposed|not yet|upstream|external|another (repo\w*|project)|host (repo\w*|project)",
        r"|no longer|removed|deleted|formerly|previously|legacy|deprecated|renamed|moved|replaced?s?|used to|old|was|were|instead of|rather than|does not exist|doesn't exist|there is no|there's no)\b|例如|比如|如果|例:",
    );
    let rules_out = pattern!(r"\b(no|not|never|don't|avoid|without|wrong|bad)\b[^,;:]{0,40}$|❌");
    let is_passing_section = |(is_heading, words): &(bool, String)| {
        if *is_heading {
            pattern!(r"\b(examples?|templates?|samples?|future|planned|roadmap|legacy|history|deprecated|removed|anti-patterns?|proposed|migrat\w+|changelog|recent changes|your)\b").is_match(words)
        } else {
            hedges.is_match(words) || rules_out.is_match(words) && words.ends_with(':')
        }
    };
    if hedges.is_match(&before)
        || hedges.is_match(&after)
        || rules_out.is_match(&before)
        || leads.iter().any(is_passing_section)
        || block.tick.is_some() && !is_command
    {
        return Use::Passing;
    }
    Use::Relied
}

/// A link is there to be followed, whatever is said around it, unless it only shows what one looks like.
pub fn is_plain_link(page: &Page<'_>, index: usize) -> bool {
    !pattern!(r"\be\.g\b|\bfor example\b|^example\b|\bif (\S+ ){0,3}(exists?|present)|\b(format|syntax|template)\b")
        .is_match(&inline::prose(&page.blocks[index].text))
}
