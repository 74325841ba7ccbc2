//! Classifies the parts of a plan by their heading or label.

use planproof_model::FileAction;
use planproof_model::text::{head, is_in_word_list};

use crate::blocks::Block;
use crate::inline;
use crate::names::{NumberedTitle, Rank};

pub const STATUS_NAMES: &str = "status 状态 状態 ステータス статус estado statut 상태";

/// The subject of a section or a labelled block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// A file list, with the action if the label names one.
    Files(Option<FileAction>),
    /// Acceptance criteria.
    Criteria,
    /// Steps that verify the criteria.
    Verification,
    /// Commands to run after every slice.
    Validation,
    /// A testing strategy. Only its commands and checkboxes count.
    Testing,
    /// Steps that contain commands, and that may also be the slices.
    Recipe,
    /// Steps for a person.
    Manual,
    /// The expected output of a command.
    Expected,
    /// Dependencies. With `is_complete_list`, they replace the default dependency on the previous slice.
    Depends {
        is_complete_list: bool,
    },
    /// The slices to prove together with this one.
    Join,
    /// The existing tests that the slice may change.
    ChangeableTests,
    Status,
    /// The implementation steps.
    Work,
    /// The order in which to build the slices.
    Order,
    Progress,
    Risks,
    Rollback,
    /// Work that is deferred or out of scope.
    Later,
    /// Any other background.
    Background,
}

impl Topic {
    /// Returns the topic that the block's own heading or label names.
    pub fn of(block: &Block) -> Option<Self> {
        let name = match (&block.label, block.level()) {
            (Some(label), _) => label.name.clone(),
            (None, Some(_)) => NumberedTitle::parse(&block.text)
                // "Phase 2 acceptance criteria" is about a phase, whereas "Phase 2: Acceptance" is one.
                .filter(|name| {
                    name.rank == Rank::Number
                        || (!name.has_separator
                            && proof_topic(&inline::words(&name.title), false) == Some(Self::Criteria))
                })
                .map_or_else(|| inline::plain(&block.text), |name| name.title),
            (None, None) => return None,
        };
        // As in "#### File: `a.rs`".
        let name = name
            .split_once(':')
            .filter(|(label, _)| file_list_topic(&label.to_lowercase()).is_some())
            .map_or(name.as_str(), |(label, _)| label);
        let name = inline::words(&pattern!(r"[(\[（].*").replace(name, "")).replace(" & ", " and ");
        let is_inline = block.label.as_ref().is_some_and(|label| !label.rest.is_empty());
        file_list_topic(&name)
            .or_else(|| fixed_topic(&name))
            .or_else(|| proof_topic(&name, is_inline))
            .or_else(|| other_topic(&name))
    }

    /// Returns whether a label ends with a name for criteria or their verification, as "What to verify" does.
    ///
    /// A heading may also start with one, as in "Verification and rollout".
    pub(crate) fn has_proof_name(block: &Block) -> bool {
        let name = match &block.label {
            Some(label) if label.rest.is_empty() => &label.name,
            None if block.level().is_some() => &block.text,
            _ => return false,
        };
        let name = inline::words(head(name, 100).split(['(', '（']).next().unwrap_or_default());
        let name = name.trim_start_matches(|c: char| !c.is_alphabetic());
        let is_proof = |part: &str| matches!(proof_topic(part, false), Some(Self::Criteria | Self::Verification));
        name.match_indices(' ')
            .any(|(at, _)| is_proof(&name[at + 1..]) || (block.level().is_some() && is_proof(&name[..at])))
    }

    /// Returns whether this topic describes how the work is proven.
    pub(crate) fn is_about_proof(self) -> bool {
        matches!(
            self,
            Self::Criteria | Self::Verification | Self::Validation | Self::Testing | Self::Recipe | Self::Manual
        )
    }

    /// Returns whether numbered items under this topic are something other than work to do.
    pub(crate) fn holds_no_work(self) -> bool {
        (self.is_about_proof() && self != Self::Recipe)
            || matches!(
                self,
                Self::Progress
                    | Self::Risks
                    | Self::Rollback
                    | Self::Later
                    | Self::Background
                    | Self::ChangeableTests
                    | Self::Depends { .. }
            )
    }

    /// Returns the effective topic of a block whose own topic is `inner` and whose parent's is `outer`.
    pub fn within(outer: Option<Self>, inner: Option<Self>, block: &Block) -> Option<Self> {
        match (outer, inner) {
            (Some(Self::ChangeableTests), Some(_)) if block.is_item() => outer,
            (Some(Self::Rollback | Self::Later | Self::Manual), _) | (_, None | Some(Self::Expected)) => outer,
            (Some(Self::Files(_)), Some(Self::Files(_) | Self::ChangeableTests)) => inner,
            (Some(Self::Files(_) | Self::Risks), _) if block.level().is_none() => outer,
            // A testing strategy is descriptive: only its headings and checkboxes set tasks.
            (Some(Self::Testing), Some(Self::Manual | Self::Verification))
                if block.level().is_none() && block.tick.is_none() =>
            {
                outer
            }
            (Some(outer), Some(Self::Background | Self::Work | Self::Testing | Self::Status))
                if outer.is_about_proof() && block.level().is_none() =>
            {
                Some(outer)
            }
            _ => inner,
        }
    }
}

fn file_list_topic(name: &str) -> Option<Topic> {
    let is_list = pattern!(
        r"^((critical|key) files to (modify|change|create|edit)\b.*",
        r"|((new|modified|changed|affected|target|test|deleted|created|source|existing|summary of) )?files?(/\w+)?",
        r"( (to be |to )?(modif|creat|delet|chang|touch|edit|updat|add|remov|affect)\w*( ?(/|and|or|,) ?\w+)*)?( summary| list)?",
        r"|touchpoints|(涉及|修改|新增|变更|改动)的?文件|文件|(対象|変更)?ファイル|файлы?|archivos?|arquivos?|(betroffene )?datei(en)?|fichiers?|파일)$",
    );
    if !is_list.is_match(name) {
        return None;
    }
    let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let creates = says(&["new", "creat", "add", "新增"]);
    let modifies = says(&["modif", "edit", "updat", "修改"]);
    let deletes = says(&["delet", "remov"]);
    let action = match (creates, modifies, deletes) {
        (true, false, false) if !says(&["chang"]) => Some(FileAction::Create),
        (false, true, false) => Some(FileAction::Modify),
        (false, false, true) => Some(FileAction::Delete),
        _ => None,
    };
    Some(Topic::Files(action))
}

/// Returns whether a heading, a label or a tag says that its steps are for a person.
pub fn names_manual_step(name: &str) -> bool {
    pattern!(
        r"^((manual|human|visual|by hand)(ly)?( (smoke |e2e |ui )?(verif|test|check|qa|valid|step|review|accept)[\w ]*)?",
        r"|(手动|手動|人工)(测试|验证|テスト|確認)|ручн(ая|ое) (проверка|тестирование))$",
    )
    .is_match(name)
}

/// Recognises the topics that have fixed names.
fn fixed_topic(name: &str) -> Option<Topic> {
    Some(match name {
        "concrete steps" => Topic::Recipe,
        "depends on" | "blocked by" => Topic::Depends { is_complete_list: true },
        "depends"
        | "dependency"
        | "dependencies"
        | "prerequisite"
        | "prerequisites"
        | "requires"
        | "after"
        | "依赖"
        | "依存"
        | "зависит от" => Topic::Depends { is_complete_list: false },
        "join" | "joins" | "joined" | "join with" | "joins with" | "joined with" => Topic::Join,
        "test that may change" | "tests that may change" => Topic::ChangeableTests,
        "why" | "rationale" => Topic::Background,
        _ if is_in_word_list(STATUS_NAMES, name) => Topic::Status,
        _ if names_manual_step(name) => Topic::Manual,
        _ => return None,
    })
}

/// Recognises the topics about proof. `is_inline` means that text follows the label in the same block.
fn proof_topic(name: &str, is_inline: bool) -> Option<Topic> {
    let topics = [
        (
            Topic::Validation,
            pattern!(r"^((validation|verification|test|check) commands?|команды (проверки|валидации)|验证命令)$"),
        ),
        (
            Topic::Criteria,
            pattern!(
                r"^(acceptance( criteria| criterion| checks?| tests?| checklist)?|acs?|(success|exit|completion|done) criteria|definition of done|done when|dod",
                r"|validation and acceptance|acceptance and validation|independent test( criteria)?|验收(标准|条件)?|完成标准|完了条件|受け入れ(条件|基準)",
                r"|критерии (при[её]мки|готовности)|crit[eéè]r\w+ (de |d')ace\S+|akzeptanzkriterien|완료 조건)$",
            ),
        ),
        (
            Topic::Verification,
            pattern!(
                r"^((final |automated |end-to-end |how to )?(verif(y|ication)|validat(e|ion))( plan| steps?| checklist| strategy| and (testing|validation))?",
                r"|how to test|smoke[ -]test(s|ing)?|testing and (verification|validation)|(quality )?gates?|checks?|验证(方式|方法|方案|步骤)?|検証(方法|手順)?|動作確認|проверка|verifica\S+|vérification|verifi(kation|zierung)|검증)$",
            ),
        ),
        (
            Topic::Testing,
            pattern!(r"^(test(s|ing)?( (strategy|plan|approach))?|测试(计划|策略)?|テスト|тест(ы|ирование))$"),
        ),
        (
            Topic::Expected,
            pattern!(
                r"^(expect(ed|s)?( (output|result|outcome)s?)?|预期(结果|输出)?|期望|期待(値|結果)?|ожида\S+( результат)?|esperado|attendu|erwartet|예상( 결과)?)$"
            ),
        ),
    ];
    let (topic, _) = topics.into_iter().find(|(_, form)| form.is_match(name))?;
    Some(if name == "test" && is_inline { Topic::Verification } else { topic })
}

fn other_topic(name: &str) -> Option<Topic> {
    let topics = [
        (Topic::Order, pattern!(r"^(execution|implementation|build|suggested|recommended) order$|^order of")),
        (
            Topic::Progress,
            pattern!(
                r"^(implementation |task |current )?(progress|status|tracking)( (table|summary|track\w+|log|overview|update|checklist))?$|^进度|^進捗"
            ),
        ),
        (
            Topic::Rollback,
            pattern!(
                r"^(roll ?back|revert|undo|way back|idempotence and recovery|recovery)( plan| strategy| procedure| steps| commands?)?$|^回滚|^откат"
            ),
        ),
        (
            Topic::Risks,
            pattern!(r"^(\w+ )?risks?($|:| and | ?/| (assess|regist|analy|mitig|matrix))|^风险|^リスク|^риски"),
        ),
        (
            Topic::Later,
            pattern!(
                r"^(out of scope|not in scope|non-goals?|future( \w+)?|follow-?ups?|deferred|post-completion|what we.re not doing)$"
            ),
        ),
        (
            Topic::Work,
            pattern!(
                r"^((detailed |proposed |planned |required |code |technical )?(implementation|execution|action|migration|fix)( (plan|steps|tasks|details|outline|checklist))?",
                r"|(detailed |proposed |planned |required |code )?(steps?|changes|tasks|plan|to-?dos?|work items|milestones|phases|slices|checklist)",
                r"|plan of work|step-by-step\b.*|changes (required|needed)|task (list|breakdown)|(实施|实现|执行|修改)(步骤|计划|方案)|任务(列表|清单)|実装(手順|計画|ステップ)|шаги|задачи|план|pasos|passos|schritte|umsetzung|étapes)$",
            ),
        ),
        (
            Topic::Background,
            pattern!(
                r"^((executive |task )?summary|overview|context( and orientation)?|background|motivation|introduction|purpose\b.*|(goal|objective)s?|problems?( statement)?|root causes?( analysis)?",
                r"|(current|existing) (state|behaviou?r|architecture|implementation)\b.*|analysis|(key )?(findings|discoveries)|surprises\b.*|outcomes\b.*|(\w+ ){0,2}decisions?( log| points| made)?|alternatives\b.*|options",
                r"|(\w+ )?notes?|references?\b.*|examples?|parallel (example|execution)\b.*|appendix\b.*|(open )?questions|assumptions|constraints|requirements|scope|(estimated )?(timeline|effort)|estimates?",
                r"|revision history|changelog|dependencies and\b.*|implementation strategy|success metrics|edge cases|table of contents|背景|概述|概要|目标|目的|问题(分析)?|контекст|обзор)$",
            ),
        ),
    ];
    topics.into_iter().find(|(_, form)| form.is_match(name)).map(|(topic, _)| topic)
}
