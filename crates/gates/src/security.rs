//! Adds a question for the auditor when a change touches authentication or permissions.

use planproof_model::audit::Question;
use planproof_model::text::{abbreviated_list, is_in_word_list};
use planproof_model::{Change, files};

const ACCESS_CONTROL_WORDS: &str = "auth authn authz authentication authenticate authenticator authorization authorisation authorize oauth oauth2 oidc \
                     saml sso jwt login logout signin password passwords permission permissions rbac acl csrf credentials";

/// Returns the question, if the path of any changed code file suggests access control.
pub fn question(changes: &[Change]) -> Option<Question> {
    let is_code = |path: &&String| !files::is_test(path) && !files::is_document(path);
    let paths: Vec<_> =
        changes.iter().map(|change| &change.path).filter(is_code).filter(|path| is_about_access(path)).collect();
    if paths.is_empty() {
        return None;
    }
    let text = format!(
        "The change to {} lets nobody do or see more than the slice intends: no check of identity or permission is dropped, loosened or bypassed, and no secret is exposed.",
        abbreviated_list(&paths)
    );
    Some(Question { id: "security".to_owned(), text })
}

fn is_about_access(path: &str) -> bool {
    // Search both with camel case split (`LoginForm`) and without (`JWT`).
    let mut spaced = String::new();
    for character in path.chars() {
        if character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
    }
    [spaced, path.to_lowercase()]
        .iter()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()))
        .any(|word| is_in_word_list(ACCESS_CONTROL_WORDS, word))
}

#[cfg(test)]
mod tests {
    use planproof_model::FileAction;

    use super::*;

    #[test]
    fn only_code_about_access_raises_the_question() {
        let asks = |path| question(&[Change::new(FileAction::Modify, path)]).is_some();
        assert!(["src/auth/a.py", "LoginForm.tsx", "api/user_permissions.go", "JWT.java"].into_iter().all(asks));
        assert!(!["src/author.py", "AUTHORS", "docs/auth.md", "tests/test_auth.py"].into_iter().any(asks));
    }
}
