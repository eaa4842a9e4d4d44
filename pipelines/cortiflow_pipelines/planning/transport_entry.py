"""Registers transport among the analyses, until it has its own folder."""

from collections.abc import Iterator

from cortiflow.analyses.analysis import Analysis, FittedStudy
from cortiflow.analyses.transport.section import SECTION
from cortiflow.analyses.transport.settings import TransportKeys
from cortiflow.analyses.transport.survey import TransportSurvey, survey_transport
from cortiflow.analyses.weights.stage import tuning
from cortiflow.errors import Problems
from cortiflow.planning.survey import Survey
from cortiflow.store.location import Location
from cortiflow_pipelines.planning.transport_tasks import TransportTasks


class TransportAnalysis(Analysis):
    """See `Analysis`."""

    keys = TransportKeys
    stages = (tuning,)
    section = SECTION

    def __init__(self, wanted: TransportKeys, survey: Survey, problems: Problems) -> None:
        self.found: TransportSurvey | None = None
        if wanted.transport:
            with problems.collect("analyses.transport"):
                self.found = survey_transport(survey, wanted.transport)

    def raw_files(self) -> Iterator[Location]:
        """See `Analysis.raw_files`."""
        if self.found:
            yield from self.found.files.values()
            yield from self.found.chat_model.files.values() if self.found.chat_model else ()

    def add_tasks(self, study: FittedStudy) -> None:
        """See `Analysis.add_tasks`."""
        if self.found:
            TransportTasks(study, self.found).add(study.members, study.survey.has_common_space)
