//! A class file's bytes to its class and those of its lambdas. Only the attributes that matter are looked into.

use itertools::Itertools;
use noak::AccessFlags;
use noak::descriptor::TypeDescriptor;
use noak::reader::attributes::{
    self as attribute, AttributeContent, ConstantValue, MethodParameters, SourceFile,
};

use super::bootstrap::Bootstraps;
use super::model::{Action, Class, Code, Field, Instruction, LocalName, Method, REFERENCE, Text};
use super::pool::{self, Pool};
use super::{Read, decode, flaw, subroutines};

/// Of the pairs of an instruction and a handler, in one method.
const MAX_HANDLER_EDGES: usize = 4_000_000;

pub fn read(bytes: &[u8], origin: &str) -> Read<Vec<Class>> {
    let file = noak::reader::Class::new(bytes)?;
    if file.buffer_size() < bytes.len() {
        return flaw("more bytes follow its end");
    }
    if file.access_flags().contains(AccessFlags::MODULE) {
        return Ok(Vec::new());
    }
    let entries = file.pool();
    let mut pool = Pool::new(file.pool());
    let name = pool.class(file.this_class())?;
    let source = match file.attributes().find_attribute::<SourceFile>(entries)? {
        Some(found) => {
            let folder = name.rsplit_once('.').map(|(package, _)| package.replace('.', "/") + "/");
            folder.unwrap_or_default() + &pool::text(pool.utf8(found.source_file())?)
        }
        None => origin.to_owned(),
    };
    let mut class = Class {
        origin: origin.to_owned(),
        source,
        flags: file.access_flags() - AccessFlags::SUPER,
        parent: file.super_class().map(|parent| pool.class(parent)).transpose()?,
        interfaces: file.interfaces().into_iter().map(|index| pool.class(index?)).try_collect()?,
        fields: Vec::new(),
        methods: Vec::new(),
        name,
    };
    for field in file.fields() {
        let field = field?;
        let member =
            pool::member(class.name.clone(), pool.utf8(field.name())?, pool.utf8(field.descriptor())?)?;
        let value = match field.attributes().find_attribute::<ConstantValue>(entries)? {
            Some(found) => pool.literal(entries.get(found.value())?)?,
            None => None,
        };
        class.fields.push(Field { member, flags: field.access_flags(), value });
    }
    let mut bootstraps = Bootstraps::of(&file, &class)?;
    for method in file.methods() {
        let method = method?;
        let member =
            pool::member(class.name.clone(), pool.utf8(method.name())?, pool.utf8(method.descriptor())?)?;
        let mut parameter_names = Vec::new();
        for parameter in method
            .attributes()
            .find_attribute::<MethodParameters>(entries)?
            .iter()
            .flat_map(|all| all.parameters())
        {
            parameter_names.push(parameter?.name().map(|name| pool.utf8(name).map(pool::text)).transpose()?);
        }
        let code = method.attributes().find_attribute::<attribute::Code>(entries)?;
        let code = code.map(|code| {
            read_code(&code, &mut pool, &mut bootstraps).map(|code| Code { parameter_names, ..code })
        });
        class.methods.push(Method { member, flags: method.access_flags() - AccessFlags::BRIDGE, code });
    }
    let fields = class.fields.iter().map(|it| &it.member);
    let methods = class.methods.iter().map(|it| &it.member);
    if fields.clone().any(|it| it.parameters.is_some()) || methods.clone().any(|it| it.parameters.is_none()) {
        return flaw("a member has the wrong kind of descriptor");
    }
    if let Some(member) = fields.chain(methods).duplicates().next() {
        return flaw(format!("it declares {:?} twice", member.name));
    }
    Ok(std::iter::once(class).chain(bootstraps.lambdas).collect())
}

/// A row of the exception table, in offsets.
struct Range {
    covered: std::ops::Range<u32>,
    handler: u32,
    class: Option<Text>,
}

fn read_code<'b>(
    code: &attribute::Code<'b>,
    pool: &mut Pool<'_, 'b>,
    bootstraps: &mut Bootstraps<'b>,
) -> Read<Code> {
    let (mut lines, mut local_names) = (Vec::new(), Vec::new());
    for found in code.attributes() {
        let found = found?;
        // noak 0.7 takes a line's offset for four bytes, where the format has two.
        if pool.utf8(found.name())?.as_bytes() == b"LineNumberTable" {
            let numbers =
                found.content().as_chunks().0.iter().map(|&bytes| u32::from(u16::from_be_bytes(bytes)));
            lines.extend(numbers.skip(1).tuples::<(u32, u32)>());
        } else if pool.utf8(found.name())?.as_bytes() == b"LocalVariableTable"
            && let AttributeContent::LocalVariableTable(table) = found.read_content(pool.entries)?
        {
            for local in table.locals() {
                let local = local?;
                let ty = pool::java_type(&TypeDescriptor::parse(pool.utf8(local.descriptor())?)?);
                local_names.push(LocalName {
                    name: pool::text(pool.utf8(local.name())?),
                    slot: local.index().into(),
                    offsets: local.range().start.as_u32()..local.range().end.as_u32(),
                    ty: ty.kind.unwrap_or(REFERENCE),
                });
            }
        }
    }
    lines.sort_by_key(|&(start, _)| start);
    let range = |row: attribute::ExceptionHandler<'b>| {
        let class = row.catch_type().map(|class| pool.class(class)).transpose()?;
        Read::Ok(Range {
            covered: row.start().as_u32()..row.end().as_u32(),
            handler: row.handler().as_u32(),
            class,
        })
    };
    let ranges: Vec<Range> = code.exception_handlers().map(range).try_collect()?;
    let instructions = subroutines::inline(instructions(code, &ranges, &lines, pool, bootstraps)?)?;
    Ok(Code { instructions, local_names, parameter_names: Vec::new() })
}

fn instructions<'b>(
    code: &attribute::Code<'b>,
    ranges: &[Range],
    lines: &[(u32, u32)],
    pool: &mut Pool<'_, 'b>,
    bootstraps: &mut Bootstraps<'b>,
) -> Read<Vec<Instruction>> {
    let raw: Vec<_> = code.raw_instructions().take(1 << 16).try_collect()?;
    if raw.last().is_none_or(|(offset, _)| offset.as_u32() >= 1 << 16) {
        return flaw("its code is empty, or longer than 65,535 bytes");
    }
    let caught_at = ranges.iter().into_group_map_by(|range| range.handler);
    let mut all = Vec::<Instruction>::new();
    let mut starts = Vec::new();
    let mut jumps = Vec::new();
    let mut actions = Vec::new();
    for (position, (offset, instruction)) in raw.iter().enumerate() {
        let offset = offset.as_u32();
        let offsets = offset..raw.get(position + 1).map_or(offset + 1, |(next, _)| next.as_u32());
        let line =
            lines[..lines.partition_point(|&(start, _)| start <= offset)].last().map_or(0, |&(_, line)| line);
        let part = |action| Instruction::new(action, offsets.clone(), line);
        if let Some(ranges) = caught_at.get(&offset) {
            // Only an exception may come to `Caught`.
            if all.last().is_none_or(|last| last.action.runs_on()) {
                jumps.push((all.len(), i64::from(offset)));
                all.push(part(Action::Goto));
            }
            let classes = ranges.iter().map(|range| range.class.clone()).unique().collect::<Option<_>>();
            all.push(part(Action::Caught(classes.unwrap_or_default())));
        }
        starts.push((offset, all.len()));
        let distances = decode::decode(instruction, pool, bootstraps, &mut actions)?;
        all.extend(actions.drain(..).map(part));
        jumps.extend(
            distances.into_iter().map(|distance| (all.len() - 1, i64::from(offset) + i64::from(distance))),
        );
    }
    if all.last().is_none_or(|last| last.action.runs_on()) {
        return flaw("control runs past the end of its code");
    }
    let position_of = |offset: i64| match starts.binary_search_by_key(&offset, |&(start, _)| start.into()) {
        Ok(found) => Ok(starts[found].1),
        Err(_) => flaw(format!("no instruction starts at offset {offset}")),
    };
    for (jump, target) in jumps {
        all[jump].targets.push(position_of(target)?);
    }
    let mut edges = 0;
    for Range { covered, handler, class } in ranges {
        let first = position_of(covered.start.into())?;
        let handler = position_of((*handler).into())? - 1;
        all[first].guards.push(handler);
        for instruction in all[first..].iter_mut().take_while(|each| each.offsets.start < covered.end) {
            edges += 1;
            if instruction.action.can_throw() && !instruction.is_contained {
                instruction.handlers.push(handler);
                instruction.is_contained = class.as_ref().is_none_or(|class| class == "java.lang.Throwable");
            }
        }
        if edges > MAX_HANDLER_EDGES {
            return flaw("its handlers cover more than the limit of 4 million instructions in all");
        }
    }
    all.iter_mut().for_each(|each| each.handlers = each.handlers.iter().copied().unique().collect());
    all.shrink_to_fit();
    Ok(all)
}
