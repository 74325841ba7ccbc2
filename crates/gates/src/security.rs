//! A change to authentication or permissions gives the auditor one more question.

use planproof_model::audit::Question;
use planproof_model::text::{is_among, some_of};
use planproof_model::{Change, files};

const WORDS: &str = "auth authn authz authentication authenticate authenticator authorization authorisation authorize oauth oauth2 oidc \
                     saml sso jwt login logout signin password passwords permission permissions rbac acl csrf credentials";

pub fn question(changes: &[Change]) -> Option<Question> {
    let is_code = |path: &&String| !files::is_test(path) && !files::is_document(path);
    let paths: Vec<_> =
        changes.iter().map(|change| &change.path).filter(is_code).filter(|path| is_about_access(path)).collect();
    let text = format!(
        "The change to {} lets nobody do or see more than the slice intends: no check of identity or permission is dropped, loosened or bypassed, and no secret is exposed.",
        some_of(&paths)
    );
    (!paths.is_empty()).then(|| Question { id: "security".to_owned(), text })
}

fn is_about_access(path: &str) -> bool {
    let spaced: String =
        path.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase())).collect();
    let whole = path.to_lowercase();
    [spaced, whole].iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric())).any(|word| is_among(WORDS, word))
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
