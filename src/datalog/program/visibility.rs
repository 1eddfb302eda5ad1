//! Public and private relations, and what a user is told who names a private one.

use index_vec::IndexVec;

use super::{Declaration, Layer, Program, RelationId};
use crate::diagnostic::{Diagnostic, Error, Result, Span};

/// Which rule files can use a relation. `check/visibility.rs` says how it is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    /// All files of its own layer. The library shares a relation among its folders so, without promising it to users.
    Internal,
    /// Its own file, or in the library its own folder.
    Private,
}

/// The error for naming a relation at a place that cannot see it.
pub(in crate::datalog) fn private_use(
    relations: &IndexVec<RelationId, Declaration>,
    id: RelationId,
    at: Span,
) -> Diagnostic {
    let relation = &relations[id];
    let (cause, help) = explanation(relations, relation);
    Diagnostic::error(at, cause).related(relation.span, "declared here").help(help)
}

/// The cause, and what to do about it.
fn explanation(relations: &IndexVec<RelationId, Declaration>, private: &Declaration) -> (String, String) {
    let name = &private.name;
    if private.layer == Layer::User {
        let help = "to use it in other files, add `public` to the end of its `.decl`";
        return (format!("`{name}` is private to another file"), help.to_owned());
    }
    // A relation of the same file is usually about the same thing, whatever its name.
    let nearness = |other: &Declaration| {
        let bonus = if other.span.source == private.span.source { 0.5 } else { 0.0 };
        strsim::sorensen_dice(name, &other.name) + bonus
    };
    let nearest = relations
        .iter()
        .filter(|other| other.layer == Layer::Library && other.visibility == Visibility::Public)
        .max_by(|a, b| nearness(a).total_cmp(&nearness(b)));
    let mut help = nearest
        .map_or_else(String::new, |nearest| format!("the nearest public relation is `{}`\n", nearest.name));
    help += &format!("to go on using `{name}`, copy its rules: taclog rules --copy {name} >> YOUR-FILE.dl");
    (format!("`{name}` is private to taclog's own rules"), help)
}

impl Program {
    /// Whether a user may ask for its rows, as they may for any relation of their own.
    pub(crate) fn is_public(&self, id: RelationId) -> bool {
        !self.is_shipped(id) || self.relations[id].visibility == Visibility::Public
    }

    /// Finds a relation that a user has named outside any rule file.
    pub(crate) fn find_public_relation(&self, name: &str) -> Result<RelationId> {
        let id = self.find_relation(name)?;
        if self.is_public(id) {
            return Ok(id);
        }
        let (cause, help) = explanation(&self.relations, &self.relations[id]);
        Err(Error::new(format_args!("{cause}\n{help}")))
    }

    /// A question passes the checker whatever it names, since `why` explains private relations too. This
    /// refuses one that names any.
    pub(crate) fn check_uses_only_public(&self, question: RelationId) -> Result<()> {
        match self.body_atoms(question).into_iter().find(|atom| {
            atom.span.source == self.declared_at(question).source && !self.is_public(atom.relation)
        }) {
            Some(atom) => Err(self.sources.error(&[private_use(&self.relations, atom.relation, atom.span)])),
            None => Ok(()),
        }
    }
}
