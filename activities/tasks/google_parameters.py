"""The parameters of the Google-service tasks. A name means the same in each task that has it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from headrace.compiler.parameters import Declaration, TypeName

Id = Annotated[str | int, TypeName("text")]
Repeated = Annotated[str | list[str], TypeName("text, or a list")]
DateTimeRendering = Literal["SERIAL_NUMBER", "FORMATTED_STRING"]
ValueRendering = Literal["FORMATTED_VALUE", "UNFORMATTED_VALUE", "FORMULA"]


class GoogleParameters(Declaration):
    request: Annotated[dict[str, Any] | str, TypeName("JSON")]
    """The body of the call, as the API's reference describes it."""
    projects_id: Id
    """The project's id or number. For AI Platform, `PROJECT/models/MODEL`."""
    locations_id: str
    """A location such as `us-central1`, or `global`."""

    script_id: Id
    """The Apps Script deployment to run."""

    key_rings_id: Id
    """The key ring."""
    crypto_keys_id: Id
    """The key in that ring."""

    location: str
    """The region that runs the Dataflow job."""
    replace_job_id: Id
    """The job to replace. Google now takes this in `request`."""
    view: Literal["JOB_VIEW_UNKNOWN", "JOB_VIEW_SUMMARY", "JOB_VIEW_ALL", "JOB_VIEW_DESCRIPTION"]
    """How much of the job the reply shows."""

    processors_id: Id
    """The Doc AI processor."""
    operations_id: Id
    """The long-running operation to look up."""

    q: str
    """A Drive search, such as `name contains 'invoice'`."""
    corpora: str
    """Where to search: `user`, `domain`, `drive` or `allDrives`."""
    corpus: Literal["domain", "user"]
    """The older form of `corpora`."""
    spaces: str
    """`drive`, `appDataFolder`, or both with a comma."""
    drive_id: Id
    """The shared drive to search."""
    team_drive_id: Id
    """The older name of `driveId`."""
    include_items_from_all_drives: bool
    """Whether files in shared drives are listed too."""
    include_team_drive_items: bool
    """The older name of `includeItemsFromAllDrives`."""
    supports_all_drives: bool
    """Whether the flow can handle files in shared drives."""
    supports_team_drives: bool
    """The older name of `supportsAllDrives`."""
    include_labels: str
    """The ids of the labels to show for each file, between commas."""
    include_permissions_for_view: str
    """With `published`, the reply also has the permissions of that view."""
    order_by: str
    """What the files are sorted by, such as `folder,name`."""
    page_size: int
    """The most files in one reply."""
    page_token: str
    """The `nextPageToken` of the reply before."""

    databases_id: Id
    """The Firestore database, usually `(default)`."""
    documents_id: str
    """The document's path, such as `customers/ada`."""
    mask_field_paths: Repeated = Field(alias="mask_fieldPaths")
    """The fields to return, in place of all."""
    read_time: str
    """Reads the document as it was at this time."""
    transaction: str
    """The id of the transaction to read in."""

    secrets_id: Id
    """The secret's name."""
    versions_id: Id
    """The version's number, or `latest`."""

    spreadsheet_id: Id
    """The id in the spreadsheet's address."""
    range: str
    """The cells, such as `Orders!A1:C9`."""
    ranges: Repeated
    """One range of cells, or several."""
    major_dimension: Literal["DIMENSION_UNSPECIFIED", "ROWS", "COLUMNS"]
    """Whether each inner list of the reply is a row or a column."""
    value_render_option: ValueRendering
    """Whether cells come as they are shown, as plain values, or as formulas."""
    date_time_render_option: DateTimeRendering
    """Whether dates and times come as numbers or as text."""
    value_input_option: Literal["INPUT_VALUE_OPTION_UNSPECIFIED", "RAW", "USER_ENTERED"]
    """Whether values are stored as given (`RAW`, also when it is unspecified), or read as if someone typed them."""
    insert_data_option: Literal["OVERWRITE", "INSERT_ROWS"]
    """Whether the new rows overwrite what follows the table, or push it down."""
    include_values_in_response: bool
    """Whether the reply shows the appended cells."""
    response_value_render_option: ValueRendering
    """`valueRenderOption` for the cells in that reply."""
    response_date_time_render_option: DateTimeRendering
    """`dateTimeRenderOption` for the cells in that reply."""

    endpoint: str
    """`endpoints/ID`, or `publishers/google/models/MODEL`."""

    workflows_id: Id
    """The workflow to run."""
