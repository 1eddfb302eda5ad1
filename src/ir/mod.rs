//! Three-address code in basic blocks: what every frontend produces, whatever its language. Knows
//! nothing of Datalog.

mod alias;
mod cfg;
mod class;
mod constant;
mod edit;
pub mod interpreter;
mod link;
mod name;
mod operator;
mod print;
mod second_return;
mod ssa;

use compact_str::CompactString;
use index_vec::IndexVec;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

pub(crate) use alias::Alias;
pub(crate) use cfg::Cfg;
pub(crate) use class::{Class, Member, Modifier};
pub(crate) use constant::{Constant, ConstantValue, Object, Type};
pub(crate) use name::{Claims, KEYWORDS, Name, functions_called, is_name_character, quote};
pub(crate) use operator::Operator;
pub(crate) use print::Printer;
pub(crate) use second_return::returns_twice_by_name;
pub(crate) use ssa::{Renaming, Site};

index_vec::define_index_type! { pub(crate) struct BlockId = u32; }
index_vec::define_index_type! { pub(crate) struct VariableId = u32; }
index_vec::define_index_type! { pub(crate) struct SlotId = u32; }
index_vec::define_index_type! { pub(crate) struct ConstantId = u32; }
index_vec::define_index_type! { pub(crate) struct FileId = u32; }

/// A program as three-address code.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The files that locations point into.
    pub(crate) files: IndexVec<FileId, String>,
    pub(crate) classes: Vec<Class>,
    pub(crate) globals: Vec<Global>,
    pub(crate) functions: Vec<Function>,
    /// None are left once it is linked.
    pub(crate) aliases: Vec<Alias>,
    /// Static functions that go with another symbol, as an initializer does with its inline variable, by their names.
    /// Linking drops each together with that symbol.
    pub(crate) companions: FxHashMap<Name, Name>,
    /// The symbols to which system headers redirect names, as `fopen` to `fopen64`. Rules know the names, so
    /// linking follows a redirection only to a symbol that the program defines.
    pub(crate) redirections: FxHashMap<Name, Name>,
    /// The files that were read besides the inputs.
    pub(crate) included: Vec<std::path::PathBuf>,
    pub(crate) warnings: Vec<String>,
    /// The code that the inputs hold or list but that was not read, in words.
    pub(crate) unread: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Exported,
    /// A tentative definition. It and the next three are exported too, but give way to those listed before them.
    Common,
    Weak,
    /// As weak, and all definitions of the name mean the same, as C++'s one-definition rule has it.
    Equivalent,
    /// A body that is there to be inlined, of a function that is defined elsewhere.
    Inline,
    /// Private to its input.
    Static,
}

impl Linkage {
    /// Of two definitions of one name, linking keeps the stronger.
    fn strength(self) -> u8 {
        match self {
            Linkage::Exported | Linkage::Static => 3,
            Linkage::Common => 2,
            Linkage::Weak | Linkage::Equivalent => 1,
            Linkage::Inline => 0,
        }
    }
}

/// What an `unknown` statement stands for when it takes the place of code, and not of one operation.
#[derive(Clone, Copy, strum::EnumIter)]
pub(crate) enum Unanalyzed {
    Function,
    Method,
    Class,
    /// Its target is not known.
    Jump,
}

impl Unanalyzed {
    /// As `unmodelled` has it.
    pub fn reason(self) -> &'static str {
        match self {
            Unanalyzed::Function => "function that could not be lowered",
            Unanalyzed::Method => "corrupt method",
            Unanalyzed::Class => "corrupt class",
            Unanalyzed::Jump => "jump",
        }
    }
}

impl From<Unanalyzed> for Op {
    fn from(code: Unanalyzed) -> Op {
        Op::Unknown(code.reason().into())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Global {
    pub name: Name,
    pub linkage: Linkage,
    pub ty: Type,
    pub is_read_only: bool,
    pub initializer: Option<Constant>,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Name,
    pub linkage: Linkage,
    pub is_variadic: bool,
    pub location: Location,
    pub variables: IndexVec<VariableId, Variable>,
    pub slots: IndexVec<SlotId, Slot>,
    pub constants: IndexSet<Constant, FxBuildHasher>,
    /// The first is the entry and has no predecessor. One that ends in no jump runs on into the next.
    pub blocks: IndexVec<BlockId, Block>,
}

/// A temporary, or a local whose address is never taken.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: Name,
    pub ty: Type,
    /// Whether a person wrote it.
    pub is_source: bool,
}

/// A local that lives in memory.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub name: Name,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub label: Name,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Variable(VariableId),
    Constant(ConstantId),
}

/// A line or column of 0 is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub op: Op,
    pub results: SmallVec<[VariableId; 2]>,
    pub operands: SmallVec<[Operand; 2]>,
    /// Where it jumps to. For a φ, where each operand comes from. One that can throw to handlers has the next block,
    /// unless it is a `throw`, and then theirs.
    pub blocks: SmallVec<[BlockId; 2]>,
    pub location: Location,
    /// In the bytecode that it comes from.
    pub offset: Option<u32>,
    pub is_volatile: bool,
    pub origin: Origin,
}

/// How much of a statement a person wrote where it stands, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Origin {
    Written,
    /// A macro or the size of a type has a part in it.
    Configured,
    /// It is written so on purpose, as `(void) x` and `int x = 0` are.
    Idiom,
    Macro,
    /// The frontend has added it.
    Implicit,
    /// It is in a system header.
    System,
}

/// What a statement does, and so what its operands and blocks mean.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Op {
    /// These come first in the entry block, in order.
    Parameter,
    Copy,
    Compute(Operator),
    /// A condition, the value if it holds, and the value if not.
    Select,
    /// The φs of a block come first in it, and take effect together.
    Phi,
    /// The base, and an index if the access has one.
    Load(Access),
    /// The base, an index if the access has one, and the value.
    Store(Access),
    /// The address that a load with these operands would read.
    Address(Access),
    /// A fresh object on the heap, of a class if one is named. An array has its lengths.
    New(Option<Name>),
    /// So many fresh bytes on the stack.
    Alloca,
    /// The callee, then the arguments.
    Call {
        returns_twice: bool,
    },
    /// A method, then the arguments. The class of the first of them says what runs.
    #[strum(serialize = "call")]
    Virtual,
    /// An operation of the source language that has a name but no operator here.
    Builtin(CompactString),
    /// Something that the frontend could not model, and why.
    Unknown(CompactString),
    Goto,
    /// Tests one operand or compares two. Goes to the first block if that holds, else to the second.
    If(Option<Operator>),
    /// A value and its cases. The first block is the default, and the others go with the cases.
    Switch,
    IndirectGoto,
    Return,
    Throw,
    Unreachable,
}

/// Which part of an object is meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Direct,
    Field(Name),
    /// In bytes.
    Offset(i32),
    /// A field whose offset is known.
    Member(Name, i32),
    /// With the size of an element in bytes, if that is known.
    Index(Option<i32>),
}

impl Program {
    /// What the frontend had to leave unknown.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Parameters included.
    pub fn statement_count(&self) -> usize {
        self.functions.iter().flat_map(|function| &function.blocks).map(|block| block.statements.len()).sum()
    }
}

impl Op {
    pub fn opcode(&self) -> &'static str {
        match self {
            Op::Compute(operator) => operator.into(),
            other => other.into(),
        }
    }
}

impl Operand {
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Operand::Variable(variable) => Some(variable),
            Operand::Constant(_) => None,
        }
    }
}

impl Statement {
    pub fn new(op: Op, operands: impl IntoIterator<Item = Operand>, location: Location) -> Statement {
        let operands = operands.into_iter().collect();
        Statement {
            op,
            results: SmallVec::new(),
            operands,
            blocks: SmallVec::new(),
            location,
            offset: None,
            is_volatile: false,
            origin: Origin::Written,
        }
    }

    pub fn defining(mut self, results: impl IntoIterator<Item = VariableId>) -> Statement {
        self.results.extend(results);
        self
    }

    pub fn with_blocks(mut self, blocks: impl IntoIterator<Item = BlockId>) -> Statement {
        self.blocks.extend(blocks);
        self
    }

    /// Whether control never runs on past it.
    pub fn ends_block(&self) -> bool {
        match self.op {
            Op::Return | Op::Throw | Op::Unreachable | Op::IndirectGoto => true,
            Op::Phi => false,
            _ => !self.blocks.is_empty(),
        }
    }
}

impl Function {
    pub fn new(name: Name, linkage: Linkage, location: Location) -> Function {
        Function {
            name,
            linkage,
            is_variadic: false,
            location,
            variables: IndexVec::new(),
            slots: IndexVec::new(),
            constants: IndexSet::default(),
            blocks: IndexVec::new(),
        }
    }

    pub fn intern(&mut self, constant: Constant) -> Operand {
        Operand::Constant(ConstantId::new(self.constants.insert_full(constant).0))
    }

    pub fn constant(&self, operand: Operand) -> Option<&Constant> {
        match operand {
            Operand::Constant(id) => Some(&self.constants[id.index()]),
            Operand::Variable(_) => None,
        }
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Variable(id) => self.variables[id].ty,
            Operand::Constant(id) => self.constants[id.index()].ty,
        }
    }

    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.blocks.iter().flat_map(|block| &block.statements)
    }
}
