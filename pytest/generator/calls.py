"""Whole functions, and the ways in which they call and return: plainly, or with a return address that is
made by hand, injected by a signal, moved, replaced, or linked in another register."""

from dataclasses import replace
from random import Random

from generator.functions import Builder, Function, Line
from generator.injection import TARGET_WORD
from generator.machines import Machine
from generator.state import Instruction, State, Value

# Instructions that one call may run, its callees included.
COST_LIMIT = 260
# How far a function may move its frame, up or down.
MOVE_LIMIT = 64


class Caller(Builder):
    def two_scratch_registers(self) -> list[str]:
        return self.random.sample(self.machine.scratch, 2)

    def call_by_hand(self, callee: Function) -> None:
        """The row for a return address is that of the byte before it, so some padding carries that row."""
        label = f".L{self.function.name}_by_hand{len(self.function.lines)}"
        during = self.state.after(Instruction("call"))
        first, second = self.two_scratch_registers()
        self.emit(Instruction("address", self.machine.link or first, label=label))
        if not self.machine.link:
            self.emit(Instruction("push", first))
        if self.random.random() < 0.5:
            self.emit(Instruction("jump", label=callee.name))
        else:
            self.emit(
                Instruction("address", second, label=callee.name), Instruction("jump_to_register", second)
            )
        size = self.random.choice((4, 8, 64))
        self.function.lines.append(Line(f".skip {size}", size, during))
        self.state, self.label = during, f"{label}: "

    def call_by_signal(self, callee: Function) -> None:
        first, second = self.two_scratch_registers()
        self.emit(Instruction("address", first, label=callee.name), self.overwrite(second))
        self.emit(Instruction("store_global", first, second, label=TARGET_WORD), Instruction("trap"))

    def call_once(self, callee: Function, argument: int) -> None:
        self.emit(Instruction("constant", self.machine.argument, number=argument))
        way = self.random.random()
        if way < 0.1 and not callee.moves_stack:
            self.call_by_hand(callee)
        elif way < 0.14 and not callee.moves_stack:
            self.call_by_signal(callee)
        else:
            self.emit(Instruction("call", label=callee.name))
        self.function.cost += callee.cost

    def call_mover(self, callee: Function, argument: int) -> None:
        """Nothing in the row may rest on SP, since the callee changes it."""
        pointers = [name for name, value in self.state.registers.items() if isinstance(value.origin, int)]
        anchors = [name for name in self.machine.callee_saved if name not in pointers]
        if not anchors:
            return
        sp, anchor = self.machine.sp, self.random.choice(anchors)
        self.emit(Instruction("push", anchor), Instruction("add", anchor, sp))
        self.realign(self.random.choice(self.machine.scratch))
        self.emit(Instruction("add", sp, sp, -MOVE_LIMIT))
        self.call_once(callee, argument)
        self.emit(Instruction("add", sp, anchor), Instruction("pop", anchor))

    def call(self, callee: Function) -> None:
        if self.machine.link and self.machine.link in self.unsaved:
            self.unsaved.remove(self.machine.link)
            self.push(self.machine.link)
        for argument in range(2 if callee.has_early_exit else 1):
            (self.call_mover if callee.moves_stack else self.call_once)(callee, argument)

    def affordable(self, callees: list[Function]) -> list[Function]:
        return [callee for callee in callees if self.function.cost + callee.cost <= COST_LIMIT]

    def move_frame(self) -> None:
        """As libffi does. The CFA moves along, so it is no longer the SP that the caller had."""
        sp, keeper = self.machine.sp, self.random.choice(self.machine.scratch)
        distance = self.random.choice((-MOVE_LIMIT, -16, 16, MOVE_LIMIT))
        move = Instruction("add", sp, sp, distance, is_unseen=True)
        if self.machine.link:
            self.emit(move)
        else:
            self.emit(Instruction("pop", keeper), move, Instruction("push", keeper), self.overwrite(keeper))
        label = f".L{self.function.name}_moved"
        self.emit(Instruction("address", keeper, label=label), Instruction("jump_to_register", keeper))
        self.label, self.function.moves_stack = f"{label}: ", True

    def return_through_hook(self) -> None:
        """As a tracer does: the CFI takes the hook for the caller, and the hook returns to the true one."""
        machine, name = self.machine, self.function.name
        keeper, other = self.two_scratch_registers()
        word = f".L{name}_return_address"
        fetch = (
            Instruction("add", keeper, machine.link)
            if machine.link
            else Instruction("load", keeper, machine.sp)
        )
        steps = [fetch, Instruction("store_global", keeper, other, label=word)]
        steps.append(Instruction("address", machine.link or keeper, label=f"{name}_hook"))
        steps += [] if machine.link else [Instruction("store", keeper, machine.sp)]
        self.emit(*(replace(step, is_unseen=True) for step in steps))
        self.undo.append([Instruction("load_global", keeper, label=word)])

        hook = Builder(self.random, machine, f"{name}_hook")
        held = {name: Value(name) for name in machine.callee_saved}
        hook.state = State(machine, {**held, machine.sp: Value(0), keeper: Value(machine.return_column)}, {})
        hook.emit(Instruction("add", machine.link, keeper) if machine.link else Instruction("push", keeper))
        hook.emit(hook.overwrite(keeper))
        hook.prologue()
        hook.epilogue()
        hook.emit(Instruction("return"))
        self.add_helper(hook.function)

    def save_by_millicode(self) -> None:
        """As with -msave-restore: the helper builds this function's frame, and returns with SP lowered."""
        sp, word = self.machine.sp, self.machine.word
        saved = [self.take(self.unsaved) for _ in range(min(self.random.randint(1, 4), len(self.unsaved)))]
        steps = [Instruction("add", sp, sp, -4 * word)]
        steps += [Instruction("store", register, sp, index * word) for index, register in enumerate(saved)]
        name = f"{self.function.name}_millicode{len(self.function.helpers)}"
        helper = Builder(self.random, self.machine.for_millicode(), name)
        helper.prologue()
        helper.epilogue()
        helper.emit(*steps, Instruction("return"))
        self.add_helper(helper.function)

        self.emit(Instruction("call_millicode", label=name))
        for step in steps:
            self.state = self.state.after(step)
        self.undo.append([Instruction("add", sp, sp, 4 * word)])
        for index, register in enumerate(saved):
            self.undo.append([Instruction("load", register, sp, index * word)])
            self.release(register)

    def add_helper(self, helper: Function) -> None:
        self.function.helpers.append(helper)
        self.function.cost += helper.cost


def random_function(random: Random, machine: Machine, name: str, callees: list[Function]) -> Function:
    builder = Caller(random, machine, name)
    kind = random.random()
    is_traced = kind < 0.07
    if is_traced:
        builder.return_through_hook()
    elif kind < 0.17:
        builder.move_frame()
    if random.random() < 0.2:
        builder.handle_return_address()
    builder.prologue()
    if machine.millicode_link and random.random() < 0.3:
        builder.save_by_millicode()
    if random.random() < 0.35:
        builder.early_exit()
    for _ in range(random.randint(1, 2)):
        builder.prologue()
        if choices := builder.affordable(callees):
            builder.call(random.choice(choices[-3:]))
    builder.epilogue()
    choices = [callee for callee in builder.affordable(callees) if not callee.moves_stack]
    if choices and not is_traced and random.random() < 0.2:
        callee = random.choice(choices)
        builder.emit(Instruction("constant", machine.argument), Instruction("jump", label=callee.name))
        builder.function.cost += callee.cost
    else:
        builder.emit(Instruction("return"))
    return builder.function


def main_function(random: Random, machine: Machine, callees: list[Function]) -> Function:
    """Calls every function, so that no instruction goes unsampled."""
    builder = Caller(random, machine, "main")
    for callee in callees:
        builder.call(callee)
    builder.epilogue()
    builder.emit(Instruction("return"))
    return builder.function
