package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"svc/daemon/event"
	"svc/policy"
)

// toWebhook posts the event. Its errors name only the host, since the rest of such an address is a secret.
func (r Route) toWebhook(ctx context.Context, e event.Event) error {
	title, body := wording(e)
	text, err := json.Marshal(struct {
		event.Event
		Text string `json:"text"` // what chat services show
	}{e, title + "\n" + body})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.Webhook, bytes.NewReader(text))
	if err != nil {
		return errors.New("the address is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Transport:     &http.Transport{Proxy: r.proxy, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%s: %w", request.URL.Host, errors.Unwrap(err))
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %d", request.URL.Host, response.StatusCode)
	}
	return nil
}

func (r Route) proxy(request *http.Request) (*url.URL, error) {
	if r.Proxy == "" {
		return http.ProxyFromEnvironment(request)
	}
	if policy.IsLoopbackHost(request.URL.Hostname()) {
		return nil, nil
	}
	return url.Parse(r.Proxy)
}
