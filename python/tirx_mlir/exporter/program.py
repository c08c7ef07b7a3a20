"""Whole functions and modules."""

import keyword
import re

from tvm_tirx import ir as tvm
from tvm_tirx import tirx

from tirx_dialect import symbols
from tirx_dialect.bindings import ir
from tirx_dialect.traversal import as_dict, attribute_value, body_of, find, name_of, terminator
from tirx_lowering.gpu.collectives import SYNCHRONIZED
from tirx_lowering.gpu.kernels import bind_loop
from tirx_lowering.gpu.positions import S_TIR, is_shared
from tirx_lowering.llvm.entries import OPTIONAL_RESULT
from tirx_lowering.pass_manager import run_pipeline
from tirx_lowering.rewriting import apply_rules
from tirx_lowering.stir.pipeline import lower_blocks
from tirx_lowering.transforms.callees import call_directly
from tirx_mlir.exporter import accesses as accesses
from tirx_mlir.exporter import calls as calls
from tirx_mlir.exporter import floats as floats
from tirx_mlir.exporter import ptx as ptx
from tirx_mlir.exporter import regions as regions
from tirx_mlir.exporter import terms
from tirx_mlir.exporter import threads as threads
from tirx_mlir.exporter import tiles as tiles
from tirx_mlir.exporter.attributes import entries
from tirx_mlir.exporter.control import ends_function, sequence, write_return
from tirx_mlir.exporter.signatures import Parameters, result_dtype
from tirx_mlir.exporter.terms import no_counterpart
from tirx_mlir.exporter.writer import Callee, Writer, refusals_located
from tirx_mlir.importer.nodes import Node
from tirx_mlir.importer.program import FLAGS, deep_recursion


def _check_form(op: ir.OpView) -> None:
    if name_of(op) != "func.func":
        raise no_counterpart(f"'{name_of(op)}'")
    if symbols.IMPORTED_LLVM in op.attributes:
        raise no_counterpart("a function that is defined by LLVM IR")
    if len(op.regions[0].blocks) > 1:
        with terminator(body_of(op)).location:
            raise no_counterpart(f"'{name_of(terminator(body_of(op)))}'")
    if len(op.attributes["function_type"].value.results) > 1 + (OPTIONAL_RESULT in op.attributes):
        raise no_counterpart("a function with several results")
    for alloc in find(op, "tirx.alloc") if S_TIR in op.attributes else ():
        if is_shared(alloc) and SYNCHRONIZED not in alloc.attributes:
            with alloc.location:
                raise no_counterpart("a shared tensor whose barriers are left to the compiler")


def _identifier(name: str, taken: set[str]) -> str:
    """TVM prints a function's name as it is. Callers still find an entry by its `global_symbol`."""
    if name.isidentifier() and not keyword.iskeyword(name):
        return name
    name = "f_" + re.sub(r"\W", "_", name, flags=re.ASCII)
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _attributes(function: ir.OpView) -> Node:
    attributes = entries(as_dict(function.attributes.get("tirx.attrs")))
    attributes |= {flag: True for flag in FLAGS if flag in function.attributes}
    if symbols.is_entry(function):
        name = symbols.symbol_name(function)
        attributes["global_symbol"] = attribute_value(function.attributes, "global_symbol", name)
    return tvm.DictAttrs(attributes)


def _write_body(writer: Writer) -> None:
    block = body_of(writer.function)
    returned = writer.write(block)
    if not returned or (len(block.operations) > 1 and ends_function(block.operations[-2])):
        return
    if len(returned) == 1:
        write_return(writer, returned)
        return
    has_result = writer.condition(returned[1])
    with writer.nested() as leaving:
        write_return(writer, returned)
    writer.emit(tvm.If, has_result, sequence(leaving), None)


def _function(function: ir.OpView, parameters: Parameters, writer: Writer) -> Node:
    writer.others.update(parameters.tensors)
    for value, term in parameters.scalars.items():
        writer.define(value, term)
    with writer.nested() as body:
        _write_body(writer)
    result = tvm.TupleType([]) if writer.result is None else terms.tvm_type(writer.result)
    location = terms.source_location(function.location)
    return tirx.Function(
        parameters.variables, sequence(body), result, _attributes(function), location
    )


def export_program(module: ir.OpView) -> Node:
    """A verified module, which this may change, as a TVM module. Its context must be current."""
    run_pipeline(module, ",".join(lower_blocks()), verify_each=False)
    call_directly(module)
    # TVM would take a thread-bound loop for a parallel one.
    apply_rules(module, {"tirx.for": bind_loop})
    callees: dict[str, Callee | str] = {}
    names = set(symbols.function_table(module))
    defined: list[tuple[ir.OpView, Parameters, Callee]] = []
    for op in body_of(module).operations:
        with op.location, refusals_located(op):
            _check_form(op)
            name = symbols.symbol_name(op)
            if symbols.is_declaration(op):
                callees[name] = symbols.linked_name(op)
                continue
            parameters = Parameters.of(op)
            callees[name] = callee = Callee(
                tvm.GlobalVar(_identifier(name, names)), parameters.variables, result_dtype(op)
            )
            defined.append((op, parameters, callee))
    functions = {}
    for op, parameters, callee in defined:
        with op.location, refusals_located(op), deep_recursion():
            functions[callee.variable] = _function(
                op, parameters, Writer(op, callees, callee.result)
            )
            tirx.analysis.check_well_formed(functions[callee.variable])
    return tvm.IRModule(functions)
