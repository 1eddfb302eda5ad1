//! The syntax tree of a rule file.

use crate::datalog::program::{Aggregator, Comparison};
use crate::datalog::value::functor::Functor;
use crate::diagnostic::Span;

/// A name, with dots if it is qualified.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Item {
    Type(TypeDeclaration),
    Relation(RelationDeclaration),
    Directive(Directive),
    Clause(Clause),
    Functor(FunctorDeclaration),
    Lattice(Lattice),
    Pragma(String, String),
    Component(Component),
    Instance(Instance),
    Override(Name),
}

#[derive(Clone, Debug)]
pub struct TypeDeclaration {
    pub name: Name,
    pub definition: TypeDefinition,
}

#[derive(Clone, Debug)]
pub enum TypeDefinition {
    Subtype(Name),
    /// With one member, another name for it.
    Union(Vec<Name>),
    Record(Vec<Attribute>),
    Sum(Vec<(Name, Vec<Attribute>)>),
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub type_name: Name,
    pub merge: Option<Merge>,
}

/// How a column's values are combined among tuples that agree in the other columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// `T<>`
    Lattice,
    /// `T min` or `T max`
    Extreme(Functor),
}

#[derive(Clone, Debug)]
pub struct RelationDeclaration {
    pub name: Name,
    pub attributes: Vec<Attribute>,
    pub qualifiers: Vec<Qualifier>,
    pub choice_domains: Vec<Vec<Name>>,
    /// `= debug_delta(R)`
    pub history_of: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Qualifier {
    Overridable,
    Inline,
    NoInline,
    Magic,
    NoMagic,
    Brie,
    Btree,
    BtreeDelete,
    Eqrel,
    Input,
    Output,
    Printsize,
    Public,
    Internal,
}

impl Qualifier {
    /// Soufflé lacks `public` and `internal`, so its programs may use them as names.
    pub fn is_reserved(self) -> bool {
        !matches!(self, Qualifier::Public | Qualifier::Internal)
    }
}

#[derive(Clone, Debug)]
pub struct FunctorDeclaration {
    pub name: Name,
    pub parameters: Vec<Attribute>,
    pub result: Name,
    pub is_stateful: bool,
}

#[derive(Clone, Debug)]
pub struct Lattice {
    pub type_name: Name,
    pub operators: Vec<(Name, Expression)>,
}

#[derive(Clone, Debug)]
pub struct Component {
    pub head: ComponentUse,
    pub bases: Vec<ComponentUse>,
    pub items: Vec<Item>,
}

/// `Name<A, B>`
#[derive(Clone, Debug)]
pub struct ComponentUse {
    pub name: Name,
    pub arguments: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub name: Name,
    pub component: ComponentUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum DirectiveKind {
    Input,
    Output,
    PrintSize,
    LimitSize,
}

#[derive(Clone, Debug)]
pub struct Directive {
    pub kind: DirectiveKind,
    pub relation: Name,
    pub options: Vec<(Name, String)>,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub heads: Vec<Atom>,
    /// In `a <= b :- …`, the `b`.
    pub subsumed_by: Option<Atom>,
    pub body: Formula,
    pub plan: Vec<Order>,
}

/// One entry of a `.plan`.
#[derive(Clone, Debug)]
pub struct Order {
    pub version: usize,
    pub atoms: Vec<usize>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Atom {
    pub relation: Name,
    pub arguments: Vec<Expression>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Formula {
    Literal(Literal),
    Not(Box<Formula>),
    /// Empty in a fact.
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

#[derive(Clone, Debug)]
pub enum Literal {
    Atom(Atom),
    Compare(Comparison, Expression, Expression),
    /// `match` or `contains`.
    Test(Expression),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Form {
    Variable(String),
    Wildcard,
    /// As written, since only its type says which value it is.
    Numeral(String),
    Text(String),
    Nil,
    Record(Vec<Expression>),
    Branch(Name, Vec<Expression>),
    Apply(Functor, Vec<Expression>),
    /// `@name(…)`
    External(Name, Vec<Expression>),
    Cast(Box<Expression>, Name),
    Aggregate(Box<Aggregate>),
    /// `flat(_, _)`, in a `.lattice`.
    FlatJoin,
}

#[derive(Clone, Debug)]
pub struct Aggregate {
    pub operation: Operation,
    pub target: Option<Expression>,
    pub body: Formula,
}

#[derive(Clone, Debug)]
pub enum Operation {
    BuiltIn(Aggregator),
    /// `@@name`, and the value to start from.
    External(Name, Expression),
}
