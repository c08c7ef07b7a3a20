"""The ops of the tirx dialect. Importing this package defines them all."""

from tirx_dialect.ops import access as access
from tirx_dialect.ops import arguments as arguments
from tirx_dialect.ops import arithmetic as arithmetic
from tirx_dialect.ops import calls as calls
from tirx_dialect.ops import control as control
from tirx_dialect.ops import regions as regions
from tirx_dialect.ops import tensors as tensors
from tirx_dialect.ops import tiles as tiles
from tirx_dialect.ops import warps as warps
