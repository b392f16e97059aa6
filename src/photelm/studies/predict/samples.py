"""New samples, read as the model's own were."""

from photelm.common.samples import Samples, is_table
from photelm.data import Roles, load_samples
from photelm.data.roles import is_path
from photelm.encoding import Encoding
from photelm.encoding.images import ImageEncoding
from photelm.encoding.tables import TableEncoding
from photelm.studies.arguments import Data


def samples_for(encoding: Encoding, data: Data, roles: Roles) -> tuple[Samples, list[str]]:
    """The samples in a file, a folder or memory, with notes. Of the roles, `key` and `axis` count."""
    if isinstance(encoding, TableEncoding) and not is_path(data) and is_table(data):
        return encoding.respelled(data), []
    shape = tuple(encoding.source_shape) if isinstance(encoding, ImageEncoding) else (encoding.n_values,)
    schema = encoding.schema() if isinstance(encoding, TableEncoding) else None
    return load_samples(data, schema, shape, key=roles.key, axis=roles.axis)
