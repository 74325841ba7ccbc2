//! Parses numbered titles such as "Task 2: Add mul", "3.1 Parser" and "第二步".

use planproof_model::text::is_in_word_list;

use crate::inline;

/// The meaning of the word before a title's number. The variants go from most to least likely to be a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    Slice,
    Task,
    /// A step, or a group of them such as a phase.
    Stage,
    /// An unrecognised word, possibly in another language.
    Unknown,
    /// A bare number.
    Number,
    /// A numbered thing that is not work, such as a decision.
    Remark,
}

/// A title split into its parts: "Task 2: Add mul" has the word "task", the id "2" and the title "Add mul".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NumberedTitle {
    /// The word before the id, in lower case. Empty for a bare number.
    pub word: String,
    pub rank: Rank,
    pub id: String,
    pub title: String,
    /// The id is followed by punctuation or the end of the line, unlike in "Phase 1 dependencies".
    pub has_separator: bool,
}

impl NumberedTitle {
    /// Parses the text of a heading or list item. Returns `None` if it is not numbered.
    pub fn parse(heading: &str) -> Option<Self> {
        let plain = inline::plain(heading);
        let text =
            inline::parse_checkbox(plain.trim_start_matches(['-', ' '])).map_or(plain.as_str(), |(_, rest)| rest);
        let text = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
        Self::parse_ordinal(text).or_else(|| Self::parse_word_first(text)).or_else(|| {
            let outer = Self::parse_number_first(text)?;
            // As in "4.1 Phase 1: Storage".
            Some(
                Self::parse_word_first(&outer.title)
                    .filter(|inner| inner.rank <= Rank::Stage && inner.has_separator)
                    .unwrap_or(outer),
            )
        })
    }

    /// Parses a title whose id is an integer, and returns that integer too.
    pub(crate) fn parse_with_number(heading: &str) -> Option<(Self, u32)> {
        // Fast path: most headings contain no digit.
        if !heading.contains(|c: char| c.is_ascii_digit() || han_digit(c).is_some()) {
            return None;
        }
        let name = Self::parse(heading)?;
        let number = name.id.parse().ok()?;
        Some((name, number))
    }

    fn new(word: &str, rank: Rank, id: &str, rest: &str) -> Self {
        const SEPARATORS: &str = ":：-–—).、·|→";
        let title = rest.trim_start_matches(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
        let has_separator = rest.trim_start().chars().next().is_none_or(|next| !next.is_alphanumeric() && next != '`');
        Self { word: word.to_owned(), rank, id: id.to_owned(), title: title.trim_end().to_owned(), has_separator }
    }

    /// Parses a title whose id follows a word: "Task 2: Add mul".
    fn parse_word_first(text: &str) -> Option<Self> {
        let text = pattern!(r"(?i-u)^(implementation|work|plan) ").find(text).map_or(text, |lead| &text[lead.end()..]);
        let (word, after) = text.split_at(text.find(|c: char| !c.is_alphabetic() || han_digit(c).is_some())?);
        let word = word.to_lowercase();
        let rest = after.trim_start_matches([' ', '#', '№', '-', '_']);
        let rank = rank(&word);
        if word.is_empty() || (word.is_ascii() && rest.len() == after.len() && rank > Rank::Stage) {
            return None;
        }
        if let Some((id, rest)) = han_number(rest) {
            return Some(Self::new(&word, rank, &id, rest)).filter(|name| name.has_separator && rank <= Rank::Stage);
        }
        let form = if rank == Rank::Slice {
            pattern!(r"^[0-9A-Za-z.]+")
        } else {
            pattern!(r"^[0-9A-Za-z]+([.-][A-Z]?\d+[a-z]?\b|\.[A-Za-z]\b)*")
        };
        let id = form.find(rest)?.as_str().trim_end_matches('.');
        let name = Self::new(&word, rank, id, &rest[id.len()..]);
        let is_numeral = |c: char| if id.len() == 1 { c.is_ascii_uppercase() } else { "IVX".contains(c) };
        let is_letters = || !id.is_empty() && id.chars().all(is_numeral) && name.has_separator;
        let is_id = id.contains(|c: char| c.is_ascii_digit()) || is_letters() || (rank == Rank::Slice && id.len() == 1);
        let is_valid = is_id && id.len() <= 16 && !id.starts_with('.') && (name.has_separator || rank <= Rank::Stage);
        if is_valid { Some(name) } else { None }
    }

    /// Parses a title that starts with its id: "3.1 Parser".
    fn parse_number_first(text: &str) -> Option<Self> {
        let found =
            pattern!(r"^((?:[A-Z]{1,2}-?)?\d{1,3}(?:\.\d{1,3}){0,3}[a-z]?)(?:[.)] |[:：、]|\.[^\d\x00-\x7f]| |$)")
                .captures(text);
        match found.and_then(|found| found.get(1)) {
            Some(id) => Some(Self::new("", Rank::Number, id.as_str(), &text[id.end()..])),
            None if matches!(text.as_bytes(), [b'A'..=b'H', b'.' | b')', b' ', ..]) => {
                Some(Self::new("", Rank::Number, &text[..1], &text[1..]))
            }
            None => han_number(text)
                .filter(|(_, rest)| rest.starts_with('、'))
                .map(|(id, rest)| Self::new("", Rank::Number, &id, rest)),
        }
    }

    /// Parses a title whose number precedes the word: "第1步", "2단계".
    fn parse_ordinal(text: &str) -> Option<Self> {
        let found =
            pattern!(r"^第? ?(\d{1,3}|[一二三四五六七八九十]{1,3}) ?(步骤|步|阶段|階段|段階|단계)").captures(text)?;
        let id = han_number(&found[1]).map_or_else(|| found[1].to_owned(), |(id, _)| id);
        Some(Self::new(&found[2], Rank::Stage, &id, &text[found[0].len()..]))
    }

    /// Returns the id up to its first dot: "3" for "3.1".
    pub fn major(&self) -> &str {
        self.id.split('.').next().unwrap_or_default()
    }
}

fn rank(word: &str) -> Rank {
    const TASKS: &str = "task задача завдання zadanie tarea tarefa aufgabe tâche tache compito taak uppgift úkol görev tugas 任务 任務 タスク 작업 태스크";
    const STAGES: &str = "step phase chunk milestone stage part wave sprint iteration track batch commit pr unit workstream \
        шаг этап фаза часть крок етап krok etap faza paso passo etapa fase parte hito schritt teil meilenstein étape partie stap steg \
        adım bước langkah 步骤 步驟 阶段 階段 里程碑 ステップ フェーズ 手順 단계";
    const REMARKS: &str = "decision option alternative approach revision version requirement risk question example scenario case finding \
        problem issue cause assumption appendix figure table pattern principle goal property criterion rule round attempt error \
        test layer level tier adr rfc plan вариант решение риск пример 方案 问题 风险 场景 需求 示例 opción opção decisión decisão";
    match word {
        "slice" => Rank::Slice,
        _ if is_in_word_list(TASKS, word) => Rank::Task,
        _ if is_in_word_list(STAGES, word) => Rank::Stage,
        _ if is_in_word_list(REMARKS, word) => Rank::Remark,
        _ => Rank::Unknown,
    }
}

fn han_digit(c: char) -> Option<usize> {
    ['一', '二', '三', '四', '五', '六', '七', '八', '九', '十']
        .iter()
        .position(|digit| *digit == c)
        .map(|index| index + 1)
}

/// Parses the Chinese numeral at the start of the text. Returns it in ASCII digits, and the remaining text.
fn han_number(text: &str) -> Option<(String, &str)> {
    let rest = text.trim_start_matches(|c| han_digit(c).is_some());
    let number = match text[..text.len() - rest.len()].chars().filter_map(han_digit).collect::<Vec<_>>()[..] {
        [digit] => digit,
        [10, ones] => 10 + ones,
        [tens, 10] => tens * 10,
        [tens, 10, ones] => tens * 10 + ones,
        _ => return None,
    };
    Some((number.to_string(), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_gives_its_rank_id_and_title() {
        for (heading, rank, id, title) in [
            ("Slice B3b — Gate", Rank::Slice, "B3b", "Gate"),
            ("✅ **TASK 4a**: [Parse](x.md) it", Rank::Task, "4a", "Parse it"),
            ("Phase 1.5. Skeleton", Rank::Stage, "1.5", "Skeleton"),
            ("Phase N: Polish", Rank::Stage, "N", "Polish"),
            ("4.1 Milestone II - Store", Rank::Stage, "II", "Store"),
            ("任务2：解析", Rank::Task, "2", "解析"),
            ("第十二步：解析", Rank::Stage, "12", "解析"),
            ("Tehtävä 3: Jäsennä", Rank::Unknown, "3", "Jäsennä"),
            ("2. `a.rs`", Rank::Number, "2", "`a.rs`"),
            ("T001 Make it", Rank::Number, "T001", "Make it"),
            ("Decision 1: Store", Rank::Remark, "1", "Store"),
        ] {
            let name = NumberedTitle::parse(heading).unwrap();
            assert_eq!((name.rank, name.id.as_str(), name.title.as_str()), (rank, id, title));
        }
        for heading in ["Phase Dependencies", "Task a user", "Python 3 support", "2026 goals", "OAuth2 flow", "Tasks"] {
            assert_eq!(NumberedTitle::parse(heading), None, "{heading}");
        }
    }
}
