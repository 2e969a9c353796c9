//! What the machine takes for granted of a kernel. Each is checked as it is made.

use super::{Instruction, Kernel, Opcode, Register};

impl Kernel {
    /// Says what is wrong with it.
    pub fn validate(&self) -> Result<(), String> {
        let (Some(first), Some(last)) = (self.code.first(), self.code.last()) else {
            return Err("it is empty".into());
        };
        if first.opcode != Opcode::Lanes || last.opcode != Opcode::Yield {
            return Err("it does not start with its lanes and end with a yield".into());
        }
        // Each range that is open, by its start and end.
        let mut ranges: Vec<(usize, usize)> = vec![];
        for (address, instruction) in self.code.iter().enumerate() {
            while ranges.pop_if(|range| range.1 <= address).is_some() {}
            self.validate_one(address, instruction, &ranges)
                .map_err(|flaw| format!("instruction {address} {flaw}"))?;
            ranges.extend(instruction.opcode.end().map(|end| (address, end as usize)));
        }
        Ok(())
    }

    fn validate_one(
        &self,
        address: usize,
        instruction: &Instruction,
        ranges: &[(usize, usize)],
    ) -> Result<(), &'static str> {
        let Instruction { opcode, result, args, live, .. } = instruction;
        let require = |holds: bool, flaw| if holds { Ok(()) } else { Err(flaw) };
        let exists = |register: Register| match register {
            Register::Word(index) => (index as usize) < self.words.len(),
            Register::Flag(index) => (index as usize) < self.flags,
        };
        require(instruction.mentions().all(exists), "names a register that is not there")?;
        require(matches!(live, Register::Flag(_)), "has no flag for its live lanes")?;
        let typed = |(position, arg): (usize, &super::Operand)| {
            let wanted = opcode.param_type(position, result.map(|result| self.type_of(result)));
            arg.register().zip(wanted).is_none_or(|(register, wanted)| self.type_of(register) == wanted)
        };
        require(args.iter().enumerate().all(typed), "has an operand of the wrong type")?;
        let is_listed =
            !matches!(opcode, Opcode::Send(_) | Opcode::Add(_)) || instruction.sent.index() < self.sent.len();
        require(is_listed, "sends what the kernel's table lacks")?;
        let overwrites =
            |arg: &super::Operand| arg.register() == *result && matches!(result, Some(Register::Word(_)));
        require(!args.iter().any(overwrites) || *opcode == Opcode::Move, "overwrites its own argument")?;
        let outer_end = ranges.last().map_or(self.code.len() - 1, |range| range.1);
        let nests = opcode.end().is_none_or(|end| (address + 1..=outer_end).contains(&(end as usize)));
        require(nests, "covers a range that does not nest")?;
        let (count, gives) = match opcode {
            Opcode::Jump(top) => {
                return require(ranges.last() == Some(&(top.index(), address + 1)), "jumps out of its loop");
            }
            Opcode::Leave(leave) => {
                let scopes = ranges
                    .iter()
                    .rev()
                    .take_while(|range| matches!(self.code[range.0].opcode, Opcode::Scope(_)));
                require(
                    { scopes }.nth(leave.inner_scopes as usize).is_some(),
                    "leaves a scope that it is not in",
                )?;
                (if leave.when.is_some() { 2 } else { 0 }, false)
            }
            Opcode::Apply(op) => (op.params().len(), true),
            Opcode::Host(call) => (call.types.len(), true),
            Opcode::Select => (3, true),
            Opcode::Compare(_)
            | Opcode::And
            | Opcode::Or
            | Opcode::AndNot
            | Opcode::Turns
            | Opcode::Item(_) => (2, true),
            Opcode::Copy | Opcode::Move | Opcode::Length | Opcode::HostOutput => (1, true),
            Opcode::Store(_) | Opcode::Output(..) | Opcode::Raise { .. } => (1, false),
            _ => return Ok(()),
        };
        require(args.len() == count && result.is_some() == gives, "has the wrong operands")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bytecode::{Address, Guard, Leave, Operand, RegisterType, SentId};

    #[test]
    fn flaws_are_found() {
        let kernel = |opcode, result, args: &[Operand]| {
            let make = |opcode, result, args: &[Operand]| Instruction {
                opcode,
                result,
                args: args.into(),
                live: Register::Flag(0),
                span: Default::default(),
                is_uniform: false,
                sent: SentId(0),
            };
            let code = vec![
                make(Opcode::Lanes, Some(Register::Flag(0)), &[]),
                make(opcode, result, args),
                make(Opcode::Yield, None, &[]),
            ];
            Kernel { code, words: vec![RegisterType::Int, RegisterType::Num], flags: 1, ..Kernel::default() }
                .validate()
        };
        let (word, one) = (Register::Word(0), Operand::Constant(1));
        assert_eq!(kernel(Opcode::Copy, Some(word), &[one]), Ok(()));
        assert!(kernel(Opcode::Copy, Some(Register::Word(2)), &[one]).is_err());
        assert!(kernel(Opcode::Move, Some(word), &[Operand::Register(Register::Word(1))]).is_err());
        assert!(kernel(Opcode::Copy, Some(word), &[Operand::Register(word)]).is_err());
        assert!(kernel(Opcode::Select, Some(word), &[one]).is_err());
        assert!(kernel(Opcode::Leave(Leave { inner_scopes: 0, when: None }), None, &[]).is_err());
        assert!(kernel(Opcode::Jump(Address(0)), None, &[]).is_err());
        assert!(kernel(Opcode::Guard(Guard { end: 9, ..Guard::default() }.into()), None, &[]).is_err());
    }
}
