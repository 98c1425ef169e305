from .errors import CheckFailed as CheckFailed
from .errors import DendrogateError as DendrogateError
from .errors import InputError as InputError
from .errors import ToolError as ToolError
