"""The sizes, indices and tensors of a random tensor program, as script text."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Size:
    text: str
    value: int

    def plus(self, extra):
        return Size(f"{self.text} + {extra}", self.value + extra) if extra else self


@dataclass(frozen=True)
class Axis:
    """An index, as text, that runs from 0 to below a size."""

    index: str
    size: Size


@dataclass(eq=False)
class Tensor:
    """Axis `n` of `sizes` is stored as axis `order.index(n)`, with `pad` more elements."""

    name: str
    dtype: str
    sizes: list
    order: list
    pad: int = 0
    shift: int = 0
    is_argument: bool = True
    is_written: bool = False
    is_flat: bool = False
    is_viewed: bool = False
    """Whether it is accessed through a view: a flat one, or a shaped one if it is flat itself."""

    @property
    def view(self):
        return replace(self, name=f"View{self.name}", is_flat=not self.is_flat, is_viewed=False)

    @property
    def type(self):
        extents = [self.sizes[axis].plus(self.pad).text for axis in self.order]
        shape = " * ".join(f"({size})" for size in extents) if self.is_flat else ", ".join(extents)
        return f'T.Tensor(({shape or 1},), "{self.dtype}")'

    def at(self, indices, shifts=None):
        if self.is_viewed:
            return self.view.at(indices, shifts)
        shifted = [
            f"{index} + {shift}" if shift else str(index)
            for index, shift in zip(indices, shifts or [self.shift] * len(indices), strict=True)
        ]
        stored = [shifted[axis] for axis in self.order] or ["0"]
        if not self.is_flat:
            return f"{self.name}[{', '.join(stored)}]"
        flat = stored[0]
        for axis, index in zip(self.order[1:], stored[1:], strict=True):
            flat = f"({flat}) * ({self.sizes[axis].plus(self.pad).text}) + ({index})"
        return f"{self.name}[{flat}]"
