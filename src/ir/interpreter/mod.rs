//! Runs three-address code, so that a lowering or an analysis can be held against what really happens.
//! Pointers and `any` have 64 bits, and integers at most 128. Undefined behaviour that it notices stops the run.

mod arithmetic;
mod library;
mod memory;
mod step;

use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use self::memory::Memory;
pub use self::memory::Site;
pub use self::step::Step;
use super::{
    Access, BlockId, Constant, ConstantValue, Function, Name, Object, Op, Operand, Program, SlotId,
    Statement, Type, VariableId,
};

const MAX_DEPTH: usize = 1000;

/// Why a run ends before `main` returns.
#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    /// `exit` was called.
    Exit(i32),
    /// It has run as many statements as it was allowed.
    OutOfSteps,
    /// Undefined behaviour, or something that the interpreter does not know.
    Fault(String),
}

type Ran<T> = Result<T, Stop>;

fn fault<T>(cause: impl std::fmt::Display) -> Ran<T> {
    Err(Stop::Fault(cause.to_string()))
}

/// An integer is kept signed, and a float as its bits.
#[derive(Clone)]
enum Value {
    Scalar(i128),
    Aggregate(Rc<[u8]>),
}

impl Value {
    fn scalar(&self) -> Ran<i128> {
        if let Value::Scalar(number) = self { Ok(*number) } else { fault("an aggregate is used as a number") }
    }
}

struct Frame<'p> {
    function: &'p Function,
    variables: IndexVec<VariableId, Value>,
    slots: IndexVec<SlotId, i128>,
    /// `None` for the address of a slot.
    constants: Rc<[Option<Value>]>,
    arguments: Vec<Value>,
    allocated: Vec<i128>,
}

impl Frame<'_> {
    fn get(&self, operand: Operand) -> Value {
        match operand {
            Operand::Variable(id) => self.variables[id].clone(),
            Operand::Constant(id) => self.constants[id.index()].clone().unwrap_or_else(|| {
                match self.function.constants[id.index()].value {
                    ConstantValue::Address(Object::Slot(slot), offset) => {
                        Value::Scalar(self.slots[slot] + i128::from(offset))
                    }
                    _ => unreachable!("the others have values"),
                }
            }),
        }
    }

    fn set(&mut self, variable: VariableId, value: Value) {
        let ty = self.function.variables[variable].ty;
        self.variables[variable] = if let Value::Scalar(number) = value {
            Value::Scalar(arithmetic::wrap(number, ty))
        } else {
            value
        };
    }
}

/// Where a function's parts stand among those of the program.
struct Prepared {
    first_statements: IndexVec<BlockId, usize>,
    first_variable: usize,
    constants: Option<Rc<[Option<Value>]>>,
}

struct Machine<'p, O> {
    program: &'p Program,
    prepared: Vec<Prepared>,
    functions: FxHashMap<&'p Name, usize>,
    memory: Memory,
    addresses: FxHashMap<Name, i128>,
    callees: FxHashMap<i128, Name>,
    /// A field that has only a name gets the next free word.
    fields: FxHashMap<&'p Name, i128>,
    printed: Vec<u8>,
    steps_left: u64,
    random: fastrand::Rng,
    observe: O,
}

impl Program {
    /// Runs `main`, whose first argument is 1, for at most so many statements. The seed is that of `rand`.
    /// Gives what it printed, and its status.
    pub fn interpret(
        &self,
        most_steps: u64,
        seed: u64,
        observe: impl FnMut(&Step),
    ) -> (String, Result<i32, Stop>) {
        let (mut statements, mut variables) = (0, 0);
        let take = |count: &mut usize, more: usize| std::mem::replace(count, *count + more);
        let prepare = |function: &Function| Prepared {
            first_statements: function
                .blocks
                .iter()
                .map(|block| take(&mut statements, block.statements.len()))
                .collect(),
            first_variable: take(&mut variables, function.variables.len()),
            constants: None,
        };
        let mut machine = Machine {
            program: self,
            prepared: self.functions.iter().map(prepare).collect(),
            functions: self.functions.iter().map(|function| &function.name).zip(0..).collect(),
            memory: Memory::default(),
            addresses: FxHashMap::default(),
            callees: FxHashMap::default(),
            fields: FxHashMap::default(),
            printed: Vec::new(),
            steps_left: most_steps,
            random: fastrand::Rng::with_seed(seed),
            observe,
        };
        let status = match machine.start() {
            Err(Stop::Exit(status)) => Ok(status),
            other => other,
        };
        (String::from_utf8_lossy(&machine.printed).into_owned(), status)
    }
}

impl<'p, O: FnMut(&Step)> Machine<'p, O> {
    fn start(&mut self) -> Ran<i32> {
        for global in &self.program.globals {
            let address = self
                .memory
                .allocate(memory::size_of(global.ty), Site::Global(global.name.as_str().into()))?;
            self.addresses.insert(global.name.clone(), address);
        }
        for (global, initializer) in
            self.program.globals.iter().filter_map(|global| Some((global, global.initializer.as_ref()?)))
        {
            let value = self.constant(initializer)?;
            self.memory.store(self.addresses[&global.name], &value, initializer.ty)?;
        }
        let results = self.call(&Name::new("main"), vec![Value::Scalar(1)], 0, 0)?;
        Ok(results.first().map_or(Ok(0), Value::scalar)? as i32)
    }

    fn constant(&mut self, constant: &Constant) -> Ran<Value> {
        let is_aggregate = matches!(constant.ty, Type::Bytes(_) | Type::Refs(_));
        let zeros = || vec![0; memory::size_of(constant.ty).min(memory::MAX_OBJECT_BYTES)];
        Ok(match &constant.value {
            ConstantValue::Number(_) | ConstantValue::Undefined if is_aggregate => {
                Value::Aggregate(zeros().into())
            }
            ConstantValue::Number(digits) => Value::Scalar(arithmetic::parse(digits, constant.ty)?),
            ConstantValue::Undefined => Value::Scalar(0),
            ConstantValue::String(bytes) => Value::Aggregate(bytes[..].into()),
            ConstantValue::Address(Object::Global(name), offset) => {
                if !self.addresses.contains_key(name) {
                    let address = self.memory.allocate(0, Site::Global(name.as_str().into()))?;
                    self.addresses.insert(name.clone(), address);
                    self.callees.insert(address, name.clone());
                }
                Value::Scalar(self.addresses[name] + i128::from(*offset))
            }
            ConstantValue::Label(function, label) => {
                let blocks =
                    self.functions.get(function).map(|&position| &self.program.functions[position].blocks);
                Value::Scalar(
                    blocks
                        .and_then(|blocks| blocks.position(|block| block.label == *label))
                        .map_or(0, |block| block.index() as i128 + 1),
                )
            }
            ConstantValue::Aggregate(parts) => {
                let mut bytes = zeros();
                for (offset, part) in parts {
                    memory::put(&mut bytes, *offset as usize, &self.constant(part)?, part.ty)?;
                }
                Value::Aggregate(bytes.into())
            }
            _ => return fault("a constant is not modelled"),
        })
    }

    fn call(&mut self, name: &Name, arguments: Vec<Value>, site: usize, depth: usize) -> Ran<Vec<Value>> {
        let Some(&position) = self.functions.get(name) else {
            if name.as_str() == "rand" {
                return Ok(vec![Value::Scalar(self.random.i32(0..).into())]);
            }
            return library::call(name.as_str(), &arguments, site, &mut self.memory, &mut self.printed)
                .map(|result| vec![Value::Scalar(result)]);
        };
        let function = &self.program.functions[position];
        if depth > MAX_DEPTH {
            return Err(Stop::OutOfSteps);
        }
        if self.prepared[position].constants.is_none() {
            let value = |constant: &Constant| match constant.value {
                ConstantValue::Address(Object::Slot(_), _) => Ok(None),
                _ => self.constant(constant).map(Some),
            };
            self.prepared[position].constants =
                Some(function.constants.iter().map(value).collect::<Ran<_>>()?);
        }
        let slot = |slot: &super::Slot| {
            self.memory.allocate(
                memory::size_of(slot.ty),
                Site::Slot(name.as_str().into(), slot.name.as_str().into()),
            )
        };
        let mut frame = Frame {
            function,
            variables: index_vec::index_vec![Value::Scalar(0); function.variables.len()],
            slots: function.slots.iter().map(slot).collect::<Ran<_>>()?,
            constants: self.prepared[position].constants.clone().expect("they have been made"),
            arguments,
            allocated: Vec::new(),
        };
        let results = self.run(&mut frame, position, depth)?;
        frame.slots.iter().chain(&frame.allocated).for_each(|&address| self.memory.release(address));
        Ok(results)
    }

    fn run(&mut self, frame: &mut Frame<'p>, position: usize, depth: usize) -> Ran<Vec<Value>> {
        let function = frame.function;
        let mut previous = BlockId::new(0);
        let mut block = BlockId::new(0);
        loop {
            let statements = &function.blocks[block].statements;
            let mut next = block + 1;
            let phis = statements.iter().take_while(|statement| statement.op == Op::Phi);
            let chosen = phis.filter_map(|phi| {
                Some((
                    phi.results[0],
                    frame.get(phi.operands[phi.blocks.iter().position(|&from| from == previous)?]),
                ))
            });
            Vec::from_iter(chosen).into_iter().for_each(|(variable, value)| frame.set(variable, value));
            for (ordinal, statement) in statements.iter().enumerate() {
                self.steps_left = self.steps_left.checked_sub(1).ok_or(Stop::OutOfSteps)?;
                let number = self.prepared[position].first_statements[block] + ordinal;
                match statement.op {
                    Op::Phi | Op::Return => {}
                    Op::Parameter => frame.set(
                        statement.results[0],
                        frame.arguments.get(ordinal).cloned().unwrap_or(Value::Scalar(0)),
                    ),
                    Op::Goto | Op::If(_) | Op::Switch | Op::IndirectGoto => next = jump(frame, statement)?,
                    _ => {
                        self.perform(frame, statement, number, depth)?;
                        next = statement.blocks.first().copied().unwrap_or(next);
                    }
                }
                let first_variable = self.prepared[position].first_variable;
                (self.observe)(&Step {
                    statement: number,
                    first_variable,
                    results: &statement.results,
                    frame,
                    memory: &self.memory,
                });
                if statement.op == Op::Return {
                    return Ok(statement.operands.iter().map(|&operand| frame.get(operand)).collect());
                }
            }
            (previous, block) = (block, next);
        }
    }

    fn address(&mut self, frame: &Frame, access: &'p Access, operands: &[Operand]) -> Ran<i128> {
        let next_field = 8 * self.fields.len() as i128;
        let offset = match access {
            Access::Direct => 0,
            Access::Offset(bytes) | Access::Member(_, bytes) => i128::from(*bytes),
            Access::Field(name) => *self.fields.entry(name).or_insert(next_field),
            Access::Index(stride) => {
                frame.get(operands[1]).scalar()?.wrapping_mul(stride.unwrap_or(8).into())
            }
        };
        Ok(arithmetic::wrap(frame.get(operands[0]).scalar()?.wrapping_add(offset), Type::Pointer))
    }

    fn perform(
        &mut self,
        frame: &mut Frame<'p>,
        statement: &'p Statement,
        number: usize,
        depth: usize,
    ) -> Ran<()> {
        let function = frame.function;
        let operands = &statement.operands[..];
        let ty = statement.results.first().map_or(Type::Any, |&result| function.variables[result].ty);
        let value = match &statement.op {
            Op::Copy => frame.get(operands[0]),
            Op::Compute(operator) => Value::Scalar(compute(frame, *operator, operands, ty)?),
            Op::Select => frame.get(operands[if frame.get(operands[0]).scalar()? != 0 { 1 } else { 2 }]),
            Op::Address(access) => Value::Scalar(self.address(frame, access, operands)?),
            Op::Load(access) => {
                self.address(frame, access, operands).and_then(|address| self.memory.load(address, ty))?
            }
            Op::Store(access) => {
                let address = self.address(frame, access, operands)?;
                let stored = operands[operands.len() - 1];
                return self.memory.store(address, &frame.get(stored), function.type_of(stored));
            }
            Op::New(_) => Value::Scalar(self.memory.allocate(memory::UNTYPED_BYTES, Site::Heap(number))?),
            Op::Alloca => {
                let address =
                    self.memory.allocate(frame.get(operands[0]).scalar()? as usize, Site::Stack(number))?;
                frame.allocated.push(address);
                Value::Scalar(address)
            }
            Op::Call { .. } => {
                let Some(name) = self.callees.get(&frame.get(operands[0]).scalar()?).cloned() else {
                    return fault("a call of what is no function");
                };
                let results = self.call(
                    &name,
                    operands[1..].iter().map(|&operand| frame.get(operand)).collect(),
                    number,
                    depth + 1,
                )?;
                statement
                    .results
                    .iter()
                    .zip(results)
                    .for_each(|(&variable, value)| frame.set(variable, value));
                return Ok(());
            }
            Op::Builtin(name) => library::builtin(name, frame, operands, &mut self.memory)?,
            other => return fault(format_args!("`{}` in {}", other.opcode(), function.name)),
        };
        statement.results.first().into_iter().for_each(|&result| frame.set(result, value.clone()));
        Ok(())
    }
}

fn compute(frame: &Frame, operator: super::Operator, operands: &[Operand], result: Type) -> Ran<i128> {
    let [left, right] = [operands[0], operands[operands.len() - 1]];
    let ty = Some(frame.function.type_of(left))
        .filter(|&ty| ty != Type::Any)
        .unwrap_or(frame.function.type_of(right));
    arithmetic::compute(operator, frame.get(left).scalar()?, frame.get(right).scalar()?, ty, result)
}

fn jump(frame: &Frame, Statement { op, operands, blocks, .. }: &Statement) -> Ran<BlockId> {
    let first = || frame.get(operands[0]).scalar();
    Ok(match op {
        Op::If(None) => blocks[usize::from(first()? == 0)],
        Op::If(Some(comparison)) => {
            blocks[usize::from(compute(frame, *comparison, operands, Type::Any)? == 0)]
        }
        Op::Switch => {
            let value = Ok(first()?);
            let ty = frame.function.type_of(operands[0]);
            blocks[(1..operands.len())
                .find(|&case| {
                    frame.get(operands[case]).scalar().map(|case| arithmetic::wrap(case, ty)) == value
                })
                .unwrap_or(0)]
        }
        Op::IndirectGoto => {
            let wanted = first()? - 1;
            return blocks
                .iter()
                .copied()
                .find(|block| block.index() as i128 == wanted)
                .map_or_else(|| fault("a jump to what is no label"), Ok);
        }
        _ => blocks[0],
    })
}
