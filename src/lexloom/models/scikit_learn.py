"""scikit-learn's tags and metadata routing. It is imported only when those are used."""

from typing import Any, ClassVar, Self


def text_tags(estimator_type: str | None, **more: Any) -> Any:
    from sklearn.utils import InputTags, Tags, TargetTags

    texts = InputTags(two_d_array=False, one_d_array=True, string=True)
    return Tags(estimator_type, TargetTags(bool(estimator_type)), input_tags=texts, **more)


class MetadataRouting:
    _DATA: ClassVar[dict[str, str]]
    _metadata_request: Any  # Under this name, `sklearn.clone` carries the requests over.

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if "_metadata_request" in vars(self):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for name in ("sample_weight", *sorted(self._DATA.keys() - {"train"})):
            request.fit.add_request(param=name, alias=None)
        request.score.add_request(param="sample_weight", alias=None)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say which of `fit`'s keywords a pipeline or a search should pass on."""
        return self._request("fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, Any]) -> Self:
        request = self.get_metadata_routing()
        if unknown := aliases.keys() - getattr(request, method).requests.keys():
            raise TypeError(f"{method} takes no {min(unknown)}.")
        for name, alias in aliases.items():
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request
        return self
