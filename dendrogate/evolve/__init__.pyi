from .encoder import Encoder as Encoder
from .front import Design as Design
from .task import Task as Task
from .task_file import load_task as load_task
